// Starts the page.

import { render } from "preact";

import { resumeOutboxes } from "./changes/outbox.js";
import { dropSecondClicks } from "./gestures.js";
import { App } from "./shell/app.js";
import { applyTheme } from "./shell/preferences.js";
import { start } from "./shell/signing-in.js";
import { html } from "./ui.js";
import { complain } from "./widgets/notices.js";

// Whatever a click or a key sets off reports its failure here.
addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof TypeError || event.reason instanceof ReferenceError) console.error(event.reason);
  event.preventDefault();
  complain(event.reason);
});
dropSecondClicks();
applyTheme();
render(html`<${App} />`, document.getElementById("app"));
await start();
resumeOutboxes();
