// The panel about one user. Their id stands in the address, so a view can be linked to.
import { badge, byId, element, link, show, showTable } from "./elements.js";
import { count, model, moment } from "./formats.js";

export const chosenUser = () => new URLSearchParams(location.hash.slice(1)).get("user");

export function chooseUser(user) {
  location.hash = new URLSearchParams({ user });
}

export function showUser(found) {
  byId("user").hidden = !found;
  byId("user-note").hidden = Boolean(found);
  if (!found) return;
  showHistory(found);
  showNeighbors(found.neighbors);
  showList(found.recommendations);
}

const named = (item) => item.title ?? item.item_id;
const small = (text) => element("small", "", text);

function showHistory({ ratings, titles, rating_count: total }) {
  const known = new Map(Object.entries(titles));
  const rows = ratings.map((one) => [
    known.get(one.item_id) ?? one.item_id,
    one.implicit ? `≈ ${one.rating}` : one.rating,
    moment(one.timestamp),
  ]);
  const extent = total > rows.length ? `latest ${rows.length} of ${count(total)}` : `${total} in all`;
  show("history-heading", "History ", small(extent));
  const note = "This user has no ratings, so their list is what is trending.";
  showTable("history", { Item: "clipped wide", Rating: "number", When: "number quiet" }, rows.reverse(), note);
}

function showNeighbors(neighbors) {
  const rows = neighbors.map((one) => [
    link(one.user_id, () => chooseUser(one.user_id)),
    one.similarity.toFixed(3),
  ]);
  showTable("neighbors", { User: "clipped wide", Similarity: "number" }, rows, "Nobody has rated alike.");
}

function showList(list) {
  const rows = list.items.map((pick, at) => [
    at + 1,
    named(pick),
    pick.score.toFixed(3),
    badge(pick.reason),
    pick.because.map(named).join(" · "),
  ]);
  const columns = { "#": "number quiet", Item: "clipped", Score: "number", Reason: "", "Because of": "clipped quiet" };
  const ranker = list.model_version ? `model ${model(list.model_version)}` : "the starting weights";
  show("list-heading", "List ", small(`made ${moment(list.generated_at)} by ${ranker}`));
  showTable("list", columns, rows, "There is no item left to recommend.");
}
