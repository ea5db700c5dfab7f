"""Cut the bundled E. coli table from the pymodulon 0.2.1 package.

pip download --no-deps pymodulon==0.2.1
python scripts/cut_precise.py pymodulon-0.2.1-py3-none-any.whl
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import pandas as pd

CATALOGUE = Path(__file__).resolve().parents[1] / "scenarios"

# Well-studied genes, across carbon use, stress, biosynthesis, respiration and motility.
TARGETS = """
    lacZ araB sodA gadA fliC recA entC purF argF metE glnA malE cysK gadB hdeA katG katE ahpC sulA fepA fhuA
    trpE aroF ilvC leuA lysC pyrC carA gltA sdhC aceB acs pck ppsA ptsG manX galE xylA rbsD glpD fadB fabA
    narG frdA cydA cyoA nirB pstS phoA ompF ompC dnaK ibpA osmY cpxP pspA zinT copA sufA nrdH bioB flgB
""".split()  # noqa: SIM905

# Regulators that the package's network and its gene table name differently.
GENES_OF_REGULATOR = {
    "bCCP": "accB",
    "btsR": "yehT",
    "cecR": "ybiH",
    "comR": "ycfQ",
    "csqR": "yihW",
    "dpiA": "citB",
    "gutM": "srlM",
    "h-NS": "hns",
    "hU": "hupA;hupB",
    "hipAB": "hipA;hipB",
    "hprR": "yedW",
    "ihf": "ihfA;ihfB",
    "matA": "ecpR",
    "nimR": "yeaM",
    "ntrC": "glnG",
    "pdeL": "yahA",
    "sutR": "ydcN",
}

CREDIT = """\
ecoli_precise.csv holds 281 of the 3,923 genes of PRECISE 1.0: log2 TPM in 278 samples of Escherichia coli,
rounded to three decimals, with each sample's project. ecoli_regulators.txt and ecoli_targets.txt list them.

Please cite Sastry et al. 2019, Nature Communications 10:5536.

The data were first released in SBRG/precise-db (MIT, Copyright (c) 2019 Anand Sastry). This cut is from the
package pymodulon 0.2.1, whose licence follows.

"""


def cut(package: Path, out: Path) -> None:
    """Write the table, its two lists of genes and its licence from the unpacked `package` into `out`."""
    data = next(package.rglob("ecoli/log_tpm.csv")).parent
    names = pd.read_csv(data / "gene_table.csv", index_col=0)["gene_name"]
    levels = pd.read_csv(data / "log_tpm.csv", index_col=0).rename(index=names).T
    named = {
        gene
        for regulator in pd.read_csv(data / "trn.csv")["regulator"]
        for gene in GENES_OF_REGULATOR.get(regulator, regulator).split(";")
    }
    # Small molecules, tRNAs and unmeasured regulators have no column.
    regulators = sorted(named.intersection(levels.columns))

    table = levels[regulators + TARGETS].copy()
    table.insert(0, "project", pd.read_csv(data / "sample_table.csv", index_col=0)["project"])
    table.to_csv(out / "ecoli_precise.csv", index_label="sample", float_format="%.3f", lineterminator="\n")
    (out / "ecoli_regulators.txt").write_text("\n".join(regulators) + "\n")
    (out / "ecoli_targets.txt").write_text("\n".join(TARGETS) + "\n")
    (out / "ecoli_precise.LICENSE.txt").write_text(CREDIT + next(package.glob("*/LICENSE*")).read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("package", type=Path, help="the wheel or sdist of pymodulon 0.2.1")
    parser.add_argument("--out", type=Path, default=CATALOGUE, help="the folder to write into")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.package.suffix == ".whl":
            shutil.unpack_archive(arguments.package, folder, "zip")
        else:
            shutil.unpack_archive(arguments.package, folder, filter="data")
        cut(Path(folder), arguments.out)


if __name__ == "__main__":
    main()
