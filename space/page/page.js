// The browser's half of the app. It holds the one state, and shows only a page that was rendered from the latest.
// Gradio runs this with `element`, `props`, `server`, `upload` and `trigger`. The page is wired by attributes:
//   name        an input that is that value of the state
//   data-set    a button that changes the state
//   data-act    a button, form or file input that calls that method of actions.py
//   data-place  the part of the page whose note a change clears, and in which an action leaves one
//   data-usual  what an input shows while its value in the state is null
//   data-of     a picture that stays, while its successor is made, only if this is the same for both

const KEY = "ctlgan-studio";
const OFFLINE = ["error", "The server could not be reached. Try again."];
const root = element.attachShadow({ mode: "open" });
root.innerHTML = `<style>${props.sheet}</style><main></main>
  <p id="offline" role="alert" hidden>No connection. Your work is kept, and the page will catch up.</p>
  <dialog><video autoplay playsinline></video>
    <form method="dialog" class="row"><button class="primary" id="shoot">Take the photo</button><button>Cancel</button></form>
  </dialog>`;
const main = root.querySelector("main");
const all = (selector) => [...root.querySelectorAll(selector)];

// The state

let state = { notes: {} };
let version = 0;
try {
  state = JSON.parse(localStorage.getItem(KEY)) ?? state;
} catch {} // storage is blocked, so the state lasts as long as the page
const random = [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0"));
if (!/^page-[0-9a-f]{32}$/.test(state.visitor)) state.visitor = `page-${random.join("")}`;

function store() {
  try {
    localStorage.setItem(KEY, JSON.stringify(state));
  } catch {}
}

function places(node) {
  const place = node?.closest("[data-place]");
  return place ? [place.dataset.place, ...places(place.parentElement)] : [];
}

function update(changes, changed = []) {
  if (["photo", "face"].some((name) => name in changes && changes[name] !== state[name])) {
    for (const picture of all("img[data-of]")) picture.removeAttribute("src");
  }
  for (const place of changed) delete state.notes[place];
  state = { ...state, ...changes };
  version++;
  clearTimeout(timer);
  store();
  root.dispatchEvent(new Event("update"));
  main.ariaBusy = true;
  render("");
  render("small");
}

// The render. One call shows at once what is ready, another works on the small pictures that are missing, and a third
// on the full portrait. That starts once the controls have been still for a moment.

const STILL = 150; // ms
const asking = new Set();
let timer, poll;

async function render(work) {
  if (asking.has(work)) return;
  asking.add(work);
  const asked = version;
  const page = await server.render({ state, work }).catch(() => {});
  asking.delete(work);
  root.querySelector("#offline").hidden = Boolean(page?.html);
  if (page?.html && asked !== version) return render(work && "small");
  if (page?.html) show(page);
  clearTimeout(timer);
  if (page?.missing === "small") render("small");
  else if (page?.missing) timer = setTimeout(render, STILL, "full");
  clearTimeout(poll); // it goes on beside a slow full portrait, or the server would take a clip's visitor for gone
  if (!page?.html || page.running) poll = setTimeout(render, 1000, "small");
}

function show(page) {
  state = page.state;
  store();
  const fresh = document.createElement("template");
  fresh.innerHTML = page.html;
  morph(main, fresh.content);
  for (const input of all("[name]:not(form *)")) {
    const value = state[input.name] ?? input.dataset.usual ?? "";
    if (input.type === "radio") input.checked = input.value === String(value);
    else if (input.type === "checkbox") input.checked = value;
    else if (input.value !== String(value)) input.value = value;
  }
  for (const divider of all(".divider")) divider.value = parseInt(getComputedStyle(main).getPropertyValue("--divider"));
  main.ariaBusy = Boolean(page.missing);
  showBusy();
}

// Changes the page in place, so that focus, a drag and half-typed text are kept.
function morph(parent, wanted) {
  const children = [...wanted.childNodes];
  children.forEach((fresh, index) => {
    const old = parent.childNodes[index];
    if (!old) return parent.append(fresh);
    if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
    if (!old.attributes) return (old.data = fresh.data);
    const kept = fresh.dataset.of && fresh.dataset.of === old.dataset.of ? ["src", "style"] : ["open"];
    for (const name of old.getAttributeNames()) {
      if (!fresh.hasAttribute(name) && !kept.includes(name)) old.removeAttribute(name);
    }
    for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    morph(old, fresh);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

// Actions

const busy = []; // the ids of the controls whose actions are under way
const latest = {}; // for the photo, the clip and the reference: the last upload, which a later choice cancels
let uploads = Promise.resolve();

function showBusy() {
  for (const control of all("[data-act]")) control.ariaBusy = busy.includes(control.id);
}

async function act(control, ask, wanted = () => true) {
  const changed = places(control);
  busy.push(control.id);
  showBusy();
  const reply = (await ask().then(deliver).catch(() => {})) ?? { note: OFFLINE };
  busy.splice(busy.indexOf(control.id), 1);
  if (!wanted()) return showBusy();
  for (const place of changed) delete state.notes[place];
  if (reply.note) state.notes[changed[0]] = reply.note;
  update({ ...reply.changes, artworks: [...new Set([...state.artworks, ...(reply.artworks ?? [])])] });
}

function press(control, fields = {}) {
  const { act: name, style } = control.dataset;
  if (busy.includes(control.id)) return;
  act(control, async () => {
    await uploads;
    const call = { state, name, given: { style, ...fields } };
    if (name !== "teach") return server.act(call);
    return new Promise((resolve) => {
      window.onQueuedReply = resolve;
      setTimeout(resolve, 30000);
      trigger("submit", call);
    });
  });
}

function take(input, chosen) {
  const files = [...chosen].slice(0, input.multiple ? 20 : 1);
  if (!files.length) return;
  const ask = async () => {
    const large = files.find((file) => file.size > props.most_bytes);
    if (large) return { note: ["error", `${large.name} is over the limit of ${props.most_bytes / 1e6} MB.`] };
    const paths = await Promise.all(files.map(async (file) => (await upload(file)).path));
    return server.act({ state, name: input.dataset.act, given: { files: paths } });
  };
  latest[input.id] = files;
  uploads = Promise.all([uploads, act(input, ask, () => input.multiple || latest[input.id] === files)]);
}

async function deliver(reply) {
  if (reply.download) {
    const href = URL.createObjectURL(await (reply.tiles ? sheet(reply.tiles) : fetched(reply.file)));
    Object.assign(document.createElement("a"), { href, download: reply.download }).click();
    setTimeout(URL.revokeObjectURL, 60000, href);
  }
  return reply;
}

async function fetched(address) {
  const response = await fetch(address);
  if (!response.ok) throw new Error(response.statusText);
  return response.blob();
}

async function sheet(tiles) {
  const [side, row, columns] = [256, 290, 5];
  const canvas = new OffscreenCanvas(side * columns, row * Math.ceil(tiles.length / columns));
  const pen = Object.assign(canvas.getContext("2d"), { fillStyle: "white", font: "17px system-ui", textAlign: "center" });
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.fillStyle = "black";
  for (const [index, [caption, address]] of tiles.entries()) {
    const [left, top] = [(index % columns) * side, Math.floor(index / columns) * row];
    const picture = await createImageBitmap(await fetched(address));
    const [width, height] = [picture.width, picture.height].map((x) => (x * side) / Math.max(picture.width, picture.height));
    pen.drawImage(picture, left + (side - width) / 2, top + (side - height) / 2, width, height);
    pen.fillText(caption, left + side / 2, top + side + 23, side - 8);
  }
  return canvas.convertToBlob();
}

function markEye(picture, event) {
  const points = state.eyes[state.marking] ?? [];
  const point = [event.offsetX / picture.clientWidth, event.offsetY / picture.clientHeight];
  const eyes = points.length === 1 ? [points[0], point] : [point];
  update({ eyes: { ...state.eyes, [state.marking]: eyes }, marking: eyes.length === 2 ? "" : state.marking });
}

// Events

root.addEventListener("input", ({ target }) => {
  if (target.type === "file") {
    take(target, target.files);
    target.value = "";
  } else if (target.matches(".divider")) {
    main.style.setProperty("--divider", `${target.value}%`);
  } else if (target.matches("[name]:not(form *)")) {
    const value = target.type === "checkbox" ? target.checked : target.value;
    update({ [target.name]: value && typeof state[target.name] === "number" ? Number(value) : value }, places(target));
  }
});

root.addEventListener("click", (event) => {
  if (event.target.id === "marking") return markEye(event.target, event);
  const button = event.target.closest("button");
  if (!button) return;
  const { set, remove, act } = button.dataset;
  if (button.dataset.confirm && !confirm(button.dataset.confirm)) return;
  for (const name in JSON.parse(set ?? "{}")) delete latest[name];
  if (set) update(JSON.parse(set), places(button));
  if (remove) update({ artworks: state.artworks.filter((file) => file !== remove) }, places(button));
  if (act) press(button);
});

main.addEventListener("submit", (event) => {
  event.preventDefault();
  press(event.target, Object.fromEntries(new FormData(event.target)));
});

// A file that is dropped or pasted goes to the file input of that place, or else is the photo.
function receive(event, files, node) {
  if (!files.length) return;
  event.preventDefault();
  take(node?.closest("[data-drop]")?.querySelector("[type=file]") ?? root.querySelector("#photo"), files);
}
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => receive(event, event.dataTransfer.files, event.composedPath()[0]));
document.addEventListener("paste", (event) => receive(event, event.clipboardData.files, all("[data-drop]:hover").pop()));
document.addEventListener("visibilitychange", () => document.hidden || render("small"));

update({});
