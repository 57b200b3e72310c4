// The camera: one photo from a dialog, and the live mirror. This runs after page.js, in its scope.

const CAMERA_FAULTS = {
  NotAllowedError: "The camera was not allowed. Allow it for this page in your browser, or upload a photo.",
  NotFoundError: "No camera was found. Connect one, or upload a photo.",
  NotReadableError: "The camera could not be started. Close any other app that is using it.",
};

function complain(place, text) {
  state.notes[place] = ["error", text];
  update({});
}

// A stream, or else nothing and a note in that place.
async function openCamera(place) {
  if (!navigator.mediaDevices) return complain(place, "A browser gives its camera only to an https or localhost address.");
  try {
    return await navigator.mediaDevices.getUserMedia({ video: { width: 1920, facingMode: "user" } });
  } catch (error) {
    complain(place, CAMERA_FAULTS[error.name] ?? "The camera could not be opened. Upload a photo instead.");
  }
}

function release(stream) {
  for (const track of stream?.getTracks() ?? []) track.stop();
}

function snapshot(video, side = Infinity) {
  const scale = Math.min(side / Math.max(video.videoWidth, video.videoHeight), 1);
  const [width, height] = [video.videoWidth, video.videoHeight].map((x) => Math.round(x * scale));
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "medium" }).drawImage(video, 0, 0, width, height);
  return canvas;
}

async function shoot(video) {
  const jpeg = await new Promise((resolve) => snapshot(video).toBlob(resolve, "image/jpeg", 0.95));
  if (jpeg) take(root.querySelector("#photo"), [new File([jpeg], "camera.jpg")]);
}

// One photo

const [dialog, viewfinder] = all("dialog, dialog video");
dialog.onclose = () => release(viewfinder.srcObject);

async function useCamera() {
  const stream = await openCamera("photo");
  if (!stream || dialog.open || document.hidden) return release(stream);
  viewfinder.srcObject = stream;
  dialog.showModal();
}

// The mirror. A frame is taken only once the last has come back, so a slow server drops frames and builds no queue.

const LEAST_WAIT = 40; // ms from one frame to the next
let mirror = null; // while it is on: the camera's video, which is never shown
let reflecting = Promise.resolve();

async function startMirror() {
  if (mirror) return;
  const video = (mirror = Object.assign(document.createElement("video"), { muted: true, playsInline: true }));
  main.classList.add("mirror-on");
  update({}, ["mirror"]);
  const stream = await openCamera("mirror");
  if (mirror !== video) return release(stream); // it was stopped while the browser was asking
  if (!stream) return stopMirror();
  video.srcObject = stream;
  stream.getVideoTracks()[0].onended = () => stopMirror("The camera was disconnected.");
  video.onloadeddata = () => (reflecting = reflecting.then(() => reflect(video)));
  video.play().catch(() => mirror === video && stopMirror(CAMERA_FAULTS.NotReadableError));
}

async function reflect(video) {
  const ask = (frame) => server.reflect({ state, frame }).catch(() => {});
  while (mirror === video) {
    const pause = new Promise((resolve) => setTimeout(resolve, LEAST_WAIT));
    const reply = await ask(snapshot(video, props.frame_side).toDataURL("image/jpeg", 0.85));
    if (mirror !== video) break;
    if (!reply || reply.error) stopMirror(reply?.error ?? OFFLINE[1]);
    else if (reply.picture) root.querySelector("#reflection")?.setAttribute("src", reply.picture);
    await pause;
  }
  await ask(null); // so that the server forgets the last frame
}

function stopMirror(fault) {
  release(mirror?.srcObject);
  mirror = null;
  main.classList.remove("mirror-on");
  root.querySelector("#reflection")?.removeAttribute("src");
  if (fault) complain("mirror", fault);
}

async function takePortrait() {
  if (!mirror?.videoWidth) return;
  const shot = shoot(mirror);
  stopMirror();
  await shot;
  await uploads;
  if (state.tab === "mirror") update({ tab: "pick" });
}

// Events

const CAMERA_BUTTONS = {
  camera: useCamera,
  shoot: () => shoot(viewfinder),
  "start-mirror": startMirror,
  "stop-mirror": stopMirror,
  "take-portrait": takePortrait,
};
root.addEventListener("click", ({ target }) => CAMERA_BUTTONS[target.closest("button")?.id]?.());
root.addEventListener("update", () => state.tab === "mirror" || stopMirror());
document.addEventListener("visibilitychange", () => {
  if (!document.hidden) return;
  stopMirror();
  dialog.close();
});
