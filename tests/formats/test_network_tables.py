import re

import pytest

from transnet import TransnetError, read_network

WEIGHTED = {("crp", "lacZ"): {"weight": 1.25}, ("NA", "lacZ"): {"weight": -2.0}}
SIGNED = {("crp", "lacZ"): {"effect": "+"}, ("NA", "lacZ"): {"effect": "-"}}
BARE = {("crp", "lacZ"): {}, ("NA", "lacZ"): {}}


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "edges.txt").write_bytes(text.encode(encoding))
        return dict(read_network(tmp_path / "edges.txt", **options).edges)

    return read


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("regulator,target,weight\ncrp,lacZ,1.25\nNA,lacZ,-2\n", WEIGHTED),
        ("crp   lacZ  1.25\nNA    lacZ  -2", WEIGHTED),
        ("TF;Target gene;Weight (a.u.)\r\ncrp;lacZ;1,25\r\nNA;lacZ;\u22122\r\n;;\r\n", WEIGHTED),
        ("My network,,\nn,2\n\n# note\nweight,gene,TF\n1.25, lacZ ,crp\n-2,lacZ,NA\n", WEIGHTED),
        ("#source\ttarget\tweight\ncrp\tlacZ\t1.25\nsource\ttarget\tweight\nNA\tlacZ\t-2\n", WEIGHTED),
        (",from,to,weight\n0,crp,lacZ,1.25\n1,NA,lacZ,-2\n", WEIGHTED),
        ('"from" "to" "weight"\n"1" "crp" "lacZ" 1.25\n"2" "NA" "lacZ" -2\n', WEIGHTED),
        ("TF,target,rho\ncrp,lacZ,1.25\nNA,lacZ,-2\n", WEIGHTED),
        ("1)tfId,2)tfName,3)tfGeneName,4)tgId,5)tgName,6)function\nR1,Crp,crp,G1,lacZ,+\nR2,NA,,G1,lacZ,-\n", SIGNED),
        (
            "source,target,source_symbol,target_symbol,is_stimulation,is_inhibition\nP1,P3,crp,lacZ,1,0\nP2,P3,NA,lacZ,0,1",
            SIGNED,
        ),
        ("Source,Target,Type,Label\ncrp,lacZ,Directed,up-regulates activity\nNA,lacZ,Directed,inhibitory\n", SIGNED),
        ("crp,lacZ,12.5,activator\nNA,lacZ,3.5,repressor\n", SIGNED),
        ("TF,target,strand,note\ncrp,lacZ,+,-\nNA,lacZ,-,-\n", BARE),
        ("crp\tlacZ\t41.7\nNA\tlacZ\t3e-05\n", BARE),
        ("regulator,target,weight\ncrp,lacZ,2\n", {("crp", "lacZ"): {"weight": 2}}),
        ("regulatoryGene,targetGene,weight\ncrp,lacZ,0.5\n", {("crp", "lacZ"): {"weight": 0.5, "effect": "?"}}),
        ('TF,target,effect\na,b,"activator, repressor"\n', {("a", "b"): {"effect": "+-"}}),
        ("a,caf\u00e9\ncafe\u0301,b\n", {("a", "caf\u00e9"): {}, ("caf\u00e9", "b"): {}}),
        ("regulator,target,effect\ncrp,lacZ,1.25\nNA,lacZ,-2\n", WEIGHTED),
        ("regulator,target,strength,sign\ncrp,lacZ,1.25,+\nNA,lacZ,2,-\n", WEIGHTED),
        ("crp\tlacZ\tActivation\t123\ncrp\tlacZ\tUnknown\t4\nNA\tlacZ\tRepression\t56\n", SIGNED),
        ("source,target,sign\ncrp,lacZ,1\nNA,lacZ,-1\n", SIGNED),
        ("crp activates lacZ\nNA - lacZ\n", SIGNED),
        ("crp,lacZ\nNA,lacZ\n", BARE),
        ("gene1,gene2\ncrp,lacZ\nNA,lacZ\n", BARE),
        ("TF,regulated operon\ncrp,lacZ\nNA,lacZ\n", BARE),
        ("crp lacZ 1\nNA lacZ 1\nlacZ crp 0\n", BARE),
        ("TF,target,importance\ncrp,lacZ,31.5\nNA,lacZ,2.5\n", BARE),
        ("gene1,gene2\ngene2,gene3\n", {("gene1", "gene2"): {}, ("gene2", "gene3"): {}}),
        ("TF,output\ncrp,output\nhns,TF\n", {("TF", "output"): {}, ("crp", "output"): {}, ("hns", "TF"): {}}),
        ("a,b,+\na,b,-\na,b,?\n", {("a", "b"): {"effect": "+-"}}),
        ("007,7\n", {("007", "7"): {}}),
    ],
)
def test_tables_as_people_save_them(read, text, expected):
    assert read(text) == expected


def test_excels_unicode_text(read):
    assert read("TF\ttarget\r\nσ70\tlacZ\r\n", "utf-16") == {("σ70", "lacZ"): {}}


def test_columns_can_be_named_by_heading_or_number(read):
    columns = {"regulator": "regler", "target": "Ziel", "weight": 1}
    assert read("Titel\nGewicht,Ziel,Regler\n1.25,lacZ,crp\n-2,lacZ,NA\n", columns=columns) == WEIGHTED
    assert read("R1,crp,G1,lacZ,+\nR2,NA,G1,lacZ,-\n", columns={"regulator": 2, "target": 4}) == SIGNED
    with pytest.raises(TransnetError, match="cannot take 'Ziele' as the target"):
        read("Ziel,Regler\nlacZ,crp\n", columns={"regulator": "Regler", "target": "Ziele"})


def test_many_weights_without_a_negative_one_give_no_signs(read):
    text = "TF,target,weight\n" + "".join(f"crp,g{i},0.{i}1\n" for i in range(20))
    assert read(text)["crp", "g1"] == {"weight": 0.11, "effect": "?"}
    assert read(text + "hns,g1,-1\n")["crp", "g1"] == {"weight": 0.11}


def test_names_that_differ_in_case_are_asked_about(read):
    text = "Crp,lacI,+\nLacI,lacZ,-\nCrp,crp,-\n"
    with pytest.raises(TransnetError, match="both 'crp' and 'Crp'.*ignore-case"):
        read(text)
    assert set(read(text, ignore_case=True)) == {("crp", "lacI"), ("lacI", "lacZ"), ("crp", "crp")}
    assert ("Crp", "crp") in read(text, ignore_case=False)


def test_target_first(read):
    assert read("lacZ crp 1.25\nlacZ NA -2\n", target_first=True) == WEIGHTED
    assert read("target,regulator\nlacZ,crp\nlacZ,NA\n", target_first=True) == BARE
    with pytest.raises(TransnetError, match="puts the regulator first"):
        read("regulator,target\ncrp,lacZ\n", target_first=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "is empty"),
        ("crp\nlacI\n", "line 1: 'crp' lacks a regulator or a target"),
        ("regulator,target,weight\ncrp,,1\n", "line 2"),
        ("target,weight\nlacZ,1.5\naraB,2\n", "'target | weight' do not say"),
        ("left,right,weight\ncrp,lacZ,1.25\n", "'left | right | weight' do not say"),
        ("#bound_gene\tbinder\nlacZ\tcrp\n", "do not say"),
        ("bound_gene,binder\nlacZ,crp\n", "do not say"),
        ("Ziel,Regler\nb0344,b3357\nb0343,b3357\nb0342,b0345\n", "do not say"),
        ("R1,Crp,G1,lacZ,+\nR2,LacI,G1,lacZ,-\n", "cannot tell the regulators and targets"),
        ("TF,target,score,rho\ncrp,lacZ,3,-0.5\n", "column 4 rho has signs"),
        ("source,TF,target\nChIP,crp,lacZ\n", "could each be the regulator"),
        ("Source,Target,Type\ncrp,lacZ,Undirected\n", "undirected"),
        ("source,target,is_directed\ncrp,lacZ,False\n", "undirected"),
        ("targets, factors\nlacZ, crp & !lacI\n", "Boolean rule"),
        ("regulator,target,weight\ncrp,lacZ,1,25\n", "has 4 cells"),
        ("regulator,target,weight\ncrp,lacZ,inf\n", "line 2: the weight 'inf'"),
        ("regulator,target,weight\ncrp,lacZ,-\n", "a column called effect"),
        ("crp,lacZ,#DIV/0!\nlacI,lacZ,-2\n", "line 1: the weight '#DIV/0!'"),
        ("Regler,Ziel,Gewicht\ncrp,lacZ,1.5\n", "do not say"),
        ("crp,lacZ,1.5\ncrp,lacZ,-2.5\n", "line 2: crp -> lacZ is listed again"),
        ("regulator,target,effect\ncrp,lacZ,activtes\n", "'activtes' is not an effect"),
        ("regulator,target,weight,effect\ncrp,lacZ,-1,+\n", "said to activate"),
        ("regulator,target,curated\ncrp,lacZ,0\nhns,lacZ,1\n", "only 0 and 1"),
        (",a,b\na,0,1\nb,0,0\n", "matrix"),
        ("gene,a,b\na,0,1\nb,0,0\n", "matrix"),
        ("crp,9.6,9.1\nlacZ,2.1,2.4\n", "measurements"),
        ('a,"b\nc,d\n', "line 1: a cell does not end"),
    ],
)
def test_an_ambiguous_table_is_explained(read, text, message):
    with pytest.raises(TransnetError, match=re.escape(message)):
        read(text)
