// Every page works without this script. With it, forms answer in place and pages follow their work.
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

// plotly is large, so it is fetched only for a page that has a chart, once the rest can be read.
let plotly;
async function showCharts() {
  if (!document.querySelector(".chart")) return;
  plotly ??= new Promise((onload) => {
    document.head.append(Object.assign(document.createElement("script"), {src: document.body.dataset.plotly, onload}));
  });
  await plotly;
  drawCharts();
}
showCharts();
document.addEventListener("toggle", showCharts, true);

// A page with work under way fetches itself again, until the server no longer marks it live.
async function follow() {
  const shown = document.querySelector("main[data-live]");
  if (!shown) return;
  const unreachable = document.getElementById("unreachable");
  try {
    const reply = await fetch(location.href);
    if (!reply.ok) throw new Error(reply.statusText);
    if (reply.redirected) return location.reload();
    const page = parse(await reply.text());
    const fresh = page.querySelector("main");
    const isTyping = document.activeElement.matches("main :is(input, select, textarea)");
    if (fresh.textContent !== shown.textContent && !isTyping) shown.replaceWith(fresh);
    document.title = page.title;
    unreachable.hidden = true;
    showCharts();
  } catch {
    unreachable.hidden = false;
  }
  setTimeout(follow, 1000);
}
setTimeout(follow, 300);

// After logging in again, the user is back at the form with what they had typed.
function logInAgain(form) {
  const isText = ([name, value]) => typeof value === "string" && value && !["csrf", "once"].includes(name);
  const typed = new URLSearchParams([...new FormData(form)].filter(isText));
  // A whole file is too long for an address.
  for (const long of form.querySelectorAll("textarea")) {
    sessionStorage.setItem(long.name, long.value);
    typed.delete(long.name);
  }
  location.assign("/login?" + new URLSearchParams({next: `${form.getAttribute("action")}?${typed}`}));
}

for (const long of document.querySelectorAll("textarea")) {
  long.value = sessionStorage.getItem(long.name) ?? long.value;
  sessionStorage.removeItem(long.name);
}

// Shows a mistake or a preview under the form, which keeps what was typed and the file that was chosen.
function showOutcome(form, page) {
  const answer = page.querySelector("main form");
  const parts = answer ? answer.querySelector(".outcome").childNodes : page.querySelectorAll("main .notice");
  form.querySelector(".outcome").replaceChildren(...parts);
  if (answer?.querySelector("details[open]")) form.querySelector("details")?.setAttribute("open", "");
  showCharts();
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-in-place]")) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  const fields = new FormData(form, event.submitter);
  const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
  const outcome = form.querySelector(".outcome");
  form.ariaBusy = "true";
  try {
    const options = {method: "POST", body, headers: {"X-In-Place": "1"}, redirect: "manual"};
    const reply = await fetch(form.getAttribute("action"), options);
    if (reply.type === "opaqueredirect") return logInAgain(form);
    // The form stays busy while the next page loads, so a second tap does nothing.
    if (reply.status === 204) return location.assign(reply.headers.get("Location"));
    showOutcome(form, parse(await reply.text()));
  } catch {
    outcome.replaceChildren(document.getElementById("unanswered").content.cloneNode(true));
  }
  form.ariaBusy = null;
  outcome.firstElementChild?.scrollIntoView({block: "center"});
});

// A preview's button confirms only what was previewed.
document.addEventListener("input", (event) => event.target.form?.querySelector(".outcome button")?.remove());

// Back must show the account as it is now, and forms that can be sent.
addEventListener("pageshow", (event) => event.persisted && location.reload());
