// All that a view shows is in the URL after its #, so that a link to it can be sent.

const currentState = () => new URLSearchParams(location.hash.slice(1));
const stateOf = (key) => currentState().get(key) ?? "";

/** Puts a table's or a chart's state into the URL, without a new entry in the browser's history. */
function remember(key, value) {
  const state = currentState();
  if (value) state.set(key, value);
  else state.delete(key);
  history.replaceState(history.state, "", `#${state}`);
}
