// What the pages gain from a script. All of them work without it.

const parsed = (html) => new DOMParser().parseFromString(html, "text/html");

function offerCopying(root) {
  for (const button of root.querySelectorAll(".copyable button")) {
    button.hidden = false;
    button.addEventListener("click", async () => {
      const text = button.previousElementSibling;
      getSelection().selectAllChildren(text);
      // The clipboard is closed to pages served over plain HTTP, where the selection has to do.
      if (!navigator.clipboard) return;
      await navigator.clipboard.writeText(text.textContent);
      button.textContent = "Copied";
    });
  }
}

function acceptDrops(zone) {
  const input = zone.querySelector("input");
  const form = input.form;
  zone.querySelector("button").hidden = input.files.length === 0;
  zone.addEventListener("dragover", () => zone.classList.add("over"));
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  input.onchange = () => input.files.length && form.requestSubmit();
  form.addEventListener("submit", (event) => {
    zone.querySelector("progress").hidden = false;
    if (form.id !== "upload") return;
    event.preventDefault();
    upload(form, zone);
  });
}

function upload(form, zone) {
  const [bar, status, button] = ["progress", "[role=status]", "button"].map((part) => zone.querySelector(part));
  if (button.disabled) return;
  button.disabled = true;
  const request = new XMLHttpRequest();
  const fail = (message) => {
    status.textContent = message;
    bar.hidden = true;
    button.hidden = button.disabled = false;
  };
  request.upload.onprogress = ({ loaded, total }) => {
    bar.value = loaded / total;
    status.textContent = `Uploading: ${Math.floor((100 * loaded) / total)}%`;
  };
  request.upload.onload = () => {
    bar.removeAttribute("value");
    status.textContent = "Reading…";
  };
  request.onerror = () => fail("The upload was cut short, and nothing was stored. Folders must be zipped first.");
  request.onload = () => {
    if (request.status === 200) return location.assign(request.responseURL);
    const page = parsed(request.responseText);
    const again = page.getElementById("upload");
    if (!again) return fail(page.querySelector(".refusal")?.textContent ?? `The server answered ${request.status}.`);
    // The files stay chosen, so that only the mistake needs mending.
    again.querySelector("#files").replaceWith(zone.querySelector("input"));
    form.replaceWith(again);
    acceptDrops(again.querySelector(".drop"));
  };
  request.open("POST", form.action);
  request.send(new FormData(form));
}

async function followProgress(box) {
  // A reload would cut short the request for the page that the visitor is on their way to.
  let isLeaving = false;
  addEventListener("beforeunload", () => (isLeaving = true));
  for (;;) {
    const reply = await fetch(box.dataset.source, { redirect: "manual" }).catch(() => null);
    if (isLeaving || !reply || reply.status >= 500) {
      isLeaving = false;
      await new Promise((resume) => setTimeout(resume, 3000));
    } else if (reply.status === 200) box.replaceChildren(...parsed(await reply.text()).body.children);
    else return location.reload();
  }
}

function keepCommandCurrent(form) {
  let latest;
  form.addEventListener("change", async () => {
    const body = new URLSearchParams([...new FormData(form), ["preview", "yes"]]);
    const own = (latest = fetch(form.action, { method: "POST", body }));
    const reply = await own;
    const command = parsed(await reply.text()).querySelector("#curl pre");
    if (own !== latest) return;
    const text = reply.ok && command ? command.textContent : "# A setting cannot be read.";
    form.querySelector("#curl pre").textContent = text;
  });
}

offerCopying(document);
document.querySelectorAll("#progress").forEach(followProgress);
document.querySelectorAll("#setup").forEach(keepCommandCurrent);
document.querySelectorAll(".drop").forEach((zone) => {
  acceptDrops(zone);
  // A file dropped beside the zone would otherwise replace the page.
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    const input = event.target.closest(".drop")?.querySelector("input");
    if (!input) return;
    input.files = event.dataTransfer.files;
    input.form.requestSubmit();
  });
});

for (const menu of document.querySelectorAll(".menu")) {
  addEventListener("click", (event) => menu.contains(event.target) || (menu.open = false));
  addEventListener("keydown", (event) => event.key === "Escape" && (menu.open = false));
}
