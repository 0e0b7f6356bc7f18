import { card, stack } from "./components.js";
import { form } from "./forms.js";

// questionCard is a form with its answer below it. The question is kept in the page's address, so that a link to the
// page asks it again. read(values, signal) is called only if the field that is named by needs has a value.
export function questionCard({ visit, title, fields, submitLabel, needs, read, render }) {
  const answer = visit.section({
    read: (signal) => (visit.params[needs] ? read(visit.params, signal) : null),
    render: (result) => result && render(result),
  });
  function ask(values) {
    visit.remember(values);
    answer.clear();
    answer.load();
  }
  return card(title, stack(form({ fields, submitLabel, onSubmit: ask }), answer.node));
}
