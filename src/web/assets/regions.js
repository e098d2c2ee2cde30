// Draws regions with a mouse or a finger. The form's rows are the only state: the shapes are drawn from them.

const [canvas, shapes, tools, hint, form] = ["canvas", "shapes", "tools", "hint", "regions"].map((id) =>
  document.getElementById(id),
);
const rows = form.querySelector("tbody");
const blank = rows.lastElementChild.cloneNode(true);
const view = canvas.viewBox.baseVal;
// About a thousand steps across, whatever the unit.
const digits = Math.max(0, Math.ceil(2.5 - Math.log10(view.width)));
const HINTS = {
  rectangle: "Drag to draw a rectangle. Drag a region to move it, or hold Shift to draw over it.",
  ellipse: "Drag to draw an ellipse. Drag a region to move it, or hold Shift to draw over it.",
  polygon: "Click each corner, and then the first again. Escape starts over.",
};
let tool;
let corners = [];
let drag;
let isSaved = true;

const field = (row, name) => row.querySelector(`[name=${name}]`);
const numbersOf = (row) => field(row, "coordinates").value.split(/[,;\s]+/).filter(Boolean).map(Number);
const pairs = (numbers) => numbers.flatMap((x, index) => (index % 2 ? [] : [[x, numbers[index + 1]]]));
const box = ([x0, y0], [x1, y1]) => [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
const inPixels = ([x0, y0], [x1, y1]) => Math.hypot(x1 - x0, y1 - y0) * canvas.getScreenCTM().a;

function place(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(canvas.getScreenCTM().inverse());
  const within = (value, start, length) => Math.min(Math.max(value, start), start + length);
  return [within(x, view.x, view.width), within(y, view.y, view.height)];
}

function add(tag, attributes) {
  const element = document.createElementNS(canvas.namespaceURI, tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  return shapes.appendChild(element);
}

function addShape(shape, numbers) {
  const [x, y, width, height] = numbers;
  if (shape === "polygon") return add("polygon", { class: "region", points: numbers.join(" ") });
  if (shape === "rectangle") return add("rect", { class: "region", x, y, width, height });
  return add("ellipse", { class: "region", cx: x + width / 2, cy: y + height / 2, rx: width / 2, ry: height / 2 });
}

function draw(sketch) {
  shapes.replaceChildren();
  for (const row of rows.children) {
    const [shape, numbers] = [field(row, "shape").value, numbersOf(row)];
    row.querySelector("button").hidden = row === rows.lastElementChild;
    const isWhole = shape === "polygon" ? numbers.length >= 6 && numbers.length % 2 === 0 : numbers.length === 4;
    if (!isWhole || numbers.some(Number.isNaN)) continue;
    const element = Object.assign(addShape(shape, numbers), { row });
    const { x, y, width, height } = element.getBBox();
    const label = add("text", { x: x + width / 2, y: y + height / 2, "font-size": 15 / canvas.getScreenCTM().a });
    label.textContent = field(row, "name").value;
  }
  if (sketch) addShape(tool, sketch);
}

function write(row, numbers) {
  const rounded = numbers.map((number) => Number(number.toFixed(digits)));
  const groups = field(row, "shape").value === "polygon" ? pairs(rounded) : [rounded];
  field(row, "coordinates").value = groups.map((group) => group.join(", ")).join("; ");
  changed();
}

function changed() {
  isSaved = false;
  const last = rows.lastElementChild;
  if (field(last, "name").value || field(last, "coordinates").value) rows.append(blank.cloneNode(true));
  draw();
}

function addRegion(numbers) {
  const row = rows.lastElementChild;
  const name = field(row, "name");
  // Regions of one name share a letter, so a new one must not take a name by accident.
  const taken = [...rows.children].map((other) => field(other, "name").value);
  let count = taken.length;
  while (taken.includes(`Region ${count}`)) count += 1;
  name.value = `Region ${count}`;
  field(row, "shape").value = tool;
  write(row, numbers);
  name.focus({ preventScroll: true });
  name.select();
  hint.textContent = "Type its name, draw another, or save.";
}

function addCorner(at) {
  if (corners.length < 3 || inPixels(corners[0], at) > 12) {
    corners.push(at);
    return draw(corners.flat());
  }
  addRegion(corners.splice(0).flat());
}

function choose(shape) {
  [tool, corners] = [shape, []];
  for (const button of tools.children) {
    button.setAttribute("aria-pressed", button.value === tool);
    button.classList.toggle("primary", button.value === tool);
  }
  hint.textContent = HINTS[tool];
  draw();
}

canvas.addEventListener("pointerdown", (event) => {
  if (event.button !== 0) return;
  event.preventDefault();
  if (tool === "polygon") return addCorner(place(event));
  const row = event.shiftKey ? undefined : event.target.row;
  drag = { from: place(event), row, numbers: row && numbersOf(row) };
  canvas.setPointerCapture(event.pointerId);
});
canvas.addEventListener("pointermove", (event) => {
  const at = place(event);
  if (corners.length) draw([...corners, at].flat());
  if (!drag) return;
  if (!drag.row) return draw(box(drag.from, at));
  const moved = field(drag.row, "shape").value === "polygon" ? Infinity : 2;
  const shift = (index) => (index < moved ? at[index % 2] - drag.from[index % 2] : 0);
  write(drag.row, drag.numbers.map((number, index) => number + shift(index)));
});
canvas.addEventListener("pointerup", (event) => {
  if (!drag) return;
  const sides = box(drag.from, place(event));
  if (!drag.row && Math.min(sides[2], sides[3]) * canvas.getScreenCTM().a > 3) addRegion(sides);
  drag = undefined;
  draw();
});

tools.addEventListener("click", (event) => event.target.value && choose(event.target.value));
rows.addEventListener("click", (event) => {
  if (!event.target.matches("button")) return;
  event.target.closest("tr").remove();
  changed();
});
form.addEventListener("input", changed);
form.addEventListener("submit", () => (isSaved = true));
addEventListener("keydown", (event) => event.key === "Escape" && choose(tool));
addEventListener("resize", () => draw());
addEventListener("beforeunload", (event) => isSaved || event.preventDefault());

tools.hidden = false;
choose("rectangle");
