import { get, list, pause, post } from "./api.js";
import { banner, card, count, field, fill, form, h, heading, href, number, select, soft, text, time, visible } from "./dom.js";
import { report, scope, verdictBadge } from "./evidence.js";

// start opens a new replay's page, or says in notice why there is none.
async function start(request, notice) {
  try {
    location.hash = href("replay", { id: (await post("replays", request)).id });
  } catch (error) {
    const changeToken = () => {
      sessionStorage.removeItem("token");
      location.reload();
    };
    fill(notice, banner("bad", "The replay did not start:", error.message, error.status === 403 && h("button", { onclick: changeToken }, "Use another token")));
    notice.hidden = false;
  }
}

export async function replays({ sellerId, sku }, show) {
  const notice = h("div", { hidden: true });
  const dryRun = ({ audit, ...limits }) => start({ ...limits, noAudit: audit === "no" }, notice);
  show(
    heading("Replays", "A replay rebuilds stock from the history and checks every copy of it. A dry run changes nothing."),
    card("New replay", form("Dry run", dryRun,
      field("Seller", "sellerId", { value: sellerId, placeholder: "all" }), field("SKU", "sku", { value: sku, placeholder: "all" }),
      field("From", "from", { placeholder: "2026-03-04 or 2h" }), field("To", "to", { placeholder: "no limit" }),
      select("Audit the input", "audit", [["yes", "Yes"], ["no", "No (quicker)"]]))),
    notice,
    card("Evidence, newest first", await list(["replays"], {}, [
      ["Started (UTC)", (e) => h("a", { href: href("replay", { id: e.id }) }, time(e.startedAt))], ["Verdict", verdictBadge],
      ["Scope", (e) => text(scope(e.request))], ["Keys", (e) => number(e.keysChecked), "number"],
      ["Changed rows", (e) => number(e.changedRows), "number"], ["Run by", (e) => text(e.runBy)],
    ], "No replay has run yet.")));
}

export async function replay({ id = "" }, show) {
  for (;;) {
    const e = await get(["replays", id], { fresh: true });
    const title = heading(["Replay ", text(id)], `${e.dryRun ? "Dry run" : "Publish"} of `, text(scope(e.request)));
    if (e.verdict !== "running") {
      const notice = h("div", { hidden: true }), dialog = confirmation(e, notice);
      const publish = e.verdict === "drift" && h("button", { class: "accent", onclick: () => dialog.showModal() }, "Publish the repair…");
      return show(title, notice, report(e, publish), dialog);
    }
    const { step, done, total } = e.progress;
    if (!show(title, card("Running", h("progress", { value: done, max: total || 1, "aria-label": "Progress" }), soft(`${visible(step)}: ${number(done)} of ${number(total)} offsets`)))) return;
    await pause(300);
  }
}

function confirmation(e, notice) {
  const { views, reset, ...request } = e.request;
  const publish = () => {
    dialog.close();
    start({ ...request, publish: true }, notice);
  };
  const dialog = h("dialog", { class: "card", "aria-label": "Publish the repair?" }, h("div", { class: "stack" },
    h("h2", {}, "Publish the repair?"),
    h("p", {}, "This replays ", text(scope(request)), ` again and, if the history is still sound, restates what differs from it: ${count(e.changedRows, "row")} in this report. Downstream systems will see the new stock.`),
    h("div", { class: "actions" }, h("button", { onclick: () => dialog.close(), autofocus: true }, "Cancel"), h("button", { class: "bad", onclick: publish }, "Publish"))));
  return dialog;
}
