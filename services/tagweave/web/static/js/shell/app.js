// The root of the page: the frame with its view, or what stands in its place until someone is signed in.

import { unsent } from "../changes/outbox.js";
import { may, session, setUser } from "../session.js";
import { html, useRedrawing } from "../ui.js";
import { Button, focusOnce } from "../widgets/controls.js";
import { Failure, Loading, Toasts } from "../widgets/notices.js";
import { counted } from "../words.js";
import { Frame } from "./frame.js";
import { NameField } from "./preferences.js";
import { start } from "./signing-in.js";

export function App() {
  useRedrawing();
  return html`
    <${screen()} />
    <${Toasts} />
  `;
}

function screen() {
  if (session.stage === "signed-in") return session.user || !may("tag") ? Frame : Naming;
  return { starting: Loading, "signed-out": SignedOut, failed: Failed }[session.stage];
}

const Door = ({ title, children }) => html`
  <main class="door">
    <img src="icon.svg" alt="" width="56" height="56" />
    <h1>${title}</h1>
    ${children}
  </main>
`;

const SignedOut = () => html`
  <${Door} title="Sign in to tagweave">
    ${session.problem && html`<p class="problem" role="alert">${session.problem.message}</p>`}
    <p>Run this where tagweave is running, and open the link that it prints.</p>
    <code>tagweave web link</code>
    ${
      unsent.length > 0 && html`<p class="quiet">${counted(unsent.length, "change")} will be saved once you are in.</p>`
    }
  <//>
`;

const Failed = () => html`
  <main class="door">
    <${Failure} error=${session.problem}><${Button} kind="primary" run=${start}>Try again<//><//>
  </main>
`;

function Naming() {
  const submit = (event) => {
    event.preventDefault();
    setUser(new FormData(event.target).get("user"));
  };
  return html`
    <${Door} title="Who is tagging?">
      <form onSubmit=${submit} ref=${focusOnce}>
        <${NameField} name=${session.defaultUser} />
        <button class="button primary">Continue</button>
      </form>
    <//>
  `;
}
