// Modal questions.

import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";

import { html, redraw } from "../ui.js";
import { Button, focusOnce, useOneAtATime } from "./controls.js";
import { complain } from "./notices.js";

const open = new Set();

/**
 * `act(values, report)` gets the values of the body's fields, and a function to show its progress with. If it throws,
 * the dialog stays open and shows why. Resolves with its result, or true; or with false if it was not done.
 * Closing the dialog does not stop an `act` that has begun. With no `act`, the dialog only informs.
 */
export function ask(title, body, options = {}) {
  return new Promise((resolve) => {
    const question = { title, body, ...options, done: false };
    question.close = () => {
      open.delete(question);
      redraw();
      resolve(question.done);
    };
    open.add(question);
    redraw();
  });
}

export function closeDialogs() {
  for (const question of open) question.close();
}

export const Dialogs = () => [...open].map((question) => html`<${Dialog} key=${question} question=${question} />`);

function Dialog({ question }) {
  const { title, body, confirm, act, danger, close } = question;
  const [dialog, id] = [useRef(), useId()];
  const [problem, setProblem] = useState("");
  const [progress, report] = useState("");
  useLayoutEffect(() => {
    const element = dialog.current;
    element.showModal();
    focusOnce(element);
    return () => element.close(); // which gives the focus back
  }, []);

  async function attempt(values) {
    try {
      return (await act(values, report)) ?? true;
    } catch (error) {
      if (open.has(question)) setProblem(error.message);
      else complain(error);
      return false;
    }
  }
  const [confirmed, busy] = useOneAtATime(async (form) => {
    question.done = attempt(Object.fromEntries(new FormData(form)));
    if (await question.done) close();
  });
  const submit = (event) => {
    event.preventDefault();
    confirmed(event.target);
  };
  return html`
    <dialog ref=${dialog} aria-labelledby=${id} onClose=${close}>
      <form onSubmit=${submit}>
        <h2 id=${id}>${title}</h2>
        ${body}
        <p class="problem" role="alert">${problem}</p>
        <div class="actions">
          <small role="status">${busy && progress}</small>
          <${Button} disabled=${busy} run=${close}>${act ? "Cancel" : "Close"}<//>
          ${
            act &&
            html`
              <button class="button ${danger ? "danger" : "primary"}" aria-busy=${busy || null}>${confirm}</button>
            `
          }
        </div>
      </form>
    </dialog>
  `;
}
