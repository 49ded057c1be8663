// The name that is recorded with tags, the theme, and signing out.

import { chosenTheme, may, session, setUser } from "../session.js";
import { html } from "../ui.js";
import { Button, Field, Select } from "../widgets/controls.js";
import { ask } from "../widgets/dialogs.js";
import { signOut } from "./signing-in.js";

const THEMES = [
  ["", "As the system"],
  ["light", "Light"],
  ["dark", "Dark"],
];

export function applyTheme() {
  document.documentElement.style.colorScheme = chosenTheme.get() ?? "";
}

export const NameField = ({ name }) => html`
  <${Field} label="Your name"><input name="user" required pattern=".*\\S.*" maxlength="256" defaultValue=${name} /><//>
  <p class="quiet">It is recorded with your tags and reviews, so that others can see who decided.</p>
`;

export function editPreferences() {
  const body = html`
    ${may("tag") && html`<${NameField} name=${session.user} />`}
    <${Field} label="Theme"><${Select} name="theme" options=${THEMES} chosen=${chosenTheme.get() ?? ""} /><//>
    <div><${Button} run=${signOut}>Sign out<//></div>
  `;
  const act = ({ user = "", theme }) => {
    setUser(user);
    chosenTheme.set(theme);
    applyTheme();
  };
  return ask("Preferences", body, { confirm: "Save", act });
}
