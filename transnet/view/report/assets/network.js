"use strict";
// For pages that show networks (transnet.view.network.svg). It needs only network.css.

// Lets a finger hit a thin edge. The wide, unseen lines lie lowest, so that an edge's own ink always wins.
function widenEdges(svg) {
  const reaches = [...svg.querySelectorAll(".edge")].map((edge) => {
    const reach = edge.firstElementChild.cloneNode();
    reach.setAttribute("class", "reach");
    reach.setAttribute("stroke", "none");
    reach.edge = edge;
    return reach;
  });
  svg.prepend(...reaches);
}

// Any element's data-tip shows under the pointer, or on a tap.
{
  const tip = Object.assign(document.createElement("div"), { className: "tip", role: "tooltip", hidden: true });
  let pointed;
  const showTip = (event) => {
    pointed?.classList.remove("pointed");
    pointed = event.target.edge ?? event.target.closest?.("[data-tip]");
    tip.hidden = !pointed;
    if (!pointed) return;
    pointed.classList.add("pointed");
    tip.textContent = pointed.dataset.tip;
    const room = document.documentElement.clientWidth - tip.offsetWidth - 4;
    tip.style.left = `${scrollX + Math.max(4, Math.min(room, event.clientX - tip.offsetWidth / 2))}px`;
    tip.style.top = `${event.pageY - tip.offsetHeight - 14}px`;
  };
  document.body.append(tip);
  for (const type of ["pointermove", "pointerdown", "keydown"]) document.addEventListener(type, showTip);
  document.querySelectorAll("svg.network").forEach(widenEdges);
}
