// Asks the API for news every second, with the admin token where one is needed.
import { byId, show } from "./elements.js";
import { showModels } from "./models.js";
import { showService } from "./service.js";
import { chooseUser, chosenUser, showUser } from "./user.js";

const PAUSE_MS = 1000;
const PATIENCE_MS = 15000;

class Refused extends Error {}

async function get(path) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(path, { headers, signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => {
    throw new Error("The API does not answer. Is “seqrec serve” running?");
  });
  const body = await response.json();
  if (response.ok) return body;
  throw new ([401, 403].includes(response.status) ? Refused : Error)(body.detail);
}

async function refreshUser() {
  const user = chosenUser();
  const found = user && (await get(`dashboard/user?${new URLSearchParams({ user_id: user })}`));
  if (user === chosenUser()) showUser(found);
}

async function refresh() {
  const { figures, problem } = await get("dashboard/overview");
  document.querySelector("main").hidden = !figures;
  if (figures) {
    showService(figures);
    showModels(figures);
  }
  await refreshUser();
  if (problem) throw new Error(problem);
  if (!figures) showState("starting", "quiet");
  else if (!figures.status.workers.length) showState("no stream worker", "warning");
  else showState("running", "good");
}

function showState(words, tone, problem = "") {
  show("state", words);
  byId("state").className = `badge ${tone}`;
  show("problem", problem);
  byId("problem").hidden = !problem;
}

function showProblem(error) {
  showState("out of date", "bad", error.message);
}

function askForToken() {
  showState("signed out", "quiet");
  show("refusal", sessionStorage.getItem("token") ? "That is not the admin token." : "");
  sessionStorage.removeItem("token");
  document.querySelector("main").hidden = true;
  byId("sign-in").hidden = false;
  byId("token").focus();
}

async function poll() {
  try {
    if (!document.hidden) await refresh();
  } catch (error) {
    if (error instanceof Refused) return askForToken();
    showProblem(error);
  }
  setTimeout(poll, PAUSE_MS);
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim());
  event.target.reset();
  event.target.hidden = true;
  poll();
};
byId("lookup").onsubmit = (event) => {
  event.preventDefault();
  chooseUser(byId("user-id").value);
};
window.onhashchange = () => {
  byId("user-id").value = chosenUser();
  refreshUser().catch(showProblem);
};
byId("user-id").value = chosenUser();
poll();
