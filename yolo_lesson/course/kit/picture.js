// Shows the SVG that the kernel sends, and tells the kernel where the learner points.

// Change only what differs, so that a photo is not loaded again and nothing flickers.
function update(shown, wanted) {
  if (shown.nodeName !== wanted.nodeName) return shown.replaceWith(wanted);
  if (shown.nodeType === Node.TEXT_NODE) return void (shown.data = wanted.data);
  for (const { name } of [...shown.attributes]) {
    if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  const old = [...shown.childNodes];
  const fresh = [...wanted.childNodes];
  fresh.forEach((node, i) => (old[i] ? update(old[i], node) : shown.append(node)));
  old.slice(fresh.length).forEach((node) => node.remove());
}

function render({ model, el }) {
  el.classList.add("yolo-lesson-picture");
  const draw = () => {
    const svg = new DOMParser().parseFromString(model.get("svg"), "image/svg+xml").documentElement;
    el.firstChild ? update(el.firstChild, svg) : el.append(svg);
  };

  // One point is under way at a time, so a busy kernel gets the latest and no backlog.
  let waiting = false;
  let latest = null;
  const send = () => {
    waiting = latest !== null;
    if (waiting) model.send(latest);
    latest = null;
  };
  const point = (event) => {
    const screen = new DOMPoint(event.clientX, event.clientY);
    const { x, y } = screen.matrixTransform(el.firstChild.getScreenCTM().inverse());
    latest = { x, y };
    if (!waiting) send();
  };

  let clicked = false; // the first click ends hovering: the choice then stays put
  el.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !event.target.matches(".pointable")) return;
    event.preventDefault(); // a drag must not select text
    clicked = true;
    point(event);
  });
  el.addEventListener("pointermove", (event) => {
    const follows = event.buttons === 1 || (model.get("hover") && !clicked);
    if (follows && event.target.matches(".pointable")) point(event);
  });

  model.on("change:svg", draw);
  model.on("msg:custom", send);
  draw();
}

export default { render };
