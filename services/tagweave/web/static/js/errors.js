// Failures, in a person's words.

export const UNREACHABLE = "tagweave does not answer. Is it still running?";

const FIELDS = /^(?:[a-z_.]+, )*([a-z_.]+): /;
const PREDICATE = /^(is|are|has|must|may|cannot|holds|contains)\b/;
const SUBJECTS = [
  [/tag$|tags|into/, "the tag"],
  [/album/, "the album's name"],
  [/library/, "the library's name"],
  [/photo/, "the photo's name"],
  [/user|reviewer/, "the name"],
  [/image/, "the file"],
  [/box/, "the box"],
  [/text/, "the search"],
];

/** The gateway's messages begin with the field at fault, which means nothing on the page. */
export function inPlainWords(message) {
  const [named = "", field] = FIELDS.exec(message) ?? [];
  const rest = message.slice(named.length);
  const subject = field && PREDICATE.test(rest) && (SUBJECTS.find(([name]) => name.test(field))?.[1] ?? "it");
  const sentence = subject ? `${subject} ${rest}` : rest;
  return sentence.replace(/^./, (letter) => letter.toUpperCase()).replace(/(?<![.?])$/, ".");
}

// The first two are the page's own. UNAUTHENTICATED is from a gateway that has started again with another key.
const PASSING =
  "UNREACHABLE SIGNED_OUT UNAVAILABLE DEADLINE_EXCEEDED ABORTED CANCELLED RESOURCE_EXHAUSTED UNAUTHENTICATED";

/** Whether the same request may succeed later. */
export const mayPass = ({ code }) => PASSING.split(" ").includes(code);

export const failure = (code, message) => Object.assign(new Error(message), { code });
