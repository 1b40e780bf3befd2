/** Searches whose time follows the texts' lengths. For a long part, V8's own can take their product, and cannot be interrupted. */

const LONGEST_NATIVE_PART = 250;

export function indexOfText(text: string, part: string, from = 0): number {
  return part.length <= LONGEST_NATIVE_PART
    ? text.indexOf(part, from)
    : (matches(text, part, from).next().value ?? -1);
}

/** Where the part starts, in rising order, with matches that overlap. */
export function* matches(text: string, part: string, from = 0): Generator<number, undefined> {
  if (part.length <= LONGEST_NATIVE_PART) {
    for (let index = text.indexOf(part, from); index >= 0; index = text.indexOf(part, index + 1)) yield index;
    return;
  }
  // Knuth, Morris and Pratt: for each start of the part, the length of its longest end that is also a start.
  const borders = new Int32Array(part.length);
  const extended = (length: number, code: number): number => {
    let own = length;
    while (own > 0 && part.charCodeAt(own) !== code) own = borders[own - 1] as number;
    return own + Number(part.charCodeAt(own) === code);
  };
  for (let index = 1; index < part.length; index++)
    borders[index] = extended(borders[index - 1] as number, part.charCodeAt(index));
  for (let [index, length] = [from, 0]; index < text.length; index++) {
    length = extended(length, text.charCodeAt(index));
    if (length === part.length) yield index + 1 - length;
  }
}

export function splitText(text: string, separator: string): string[] {
  if (separator.length <= LONGEST_NATIVE_PART) return text.split(separator);
  const parts: string[] = [];
  let start = 0;
  for (const index of matches(text, separator)) {
    if (index < start) continue;
    parts.push(text.slice(start, index));
    start = index + separator.length;
  }
  return [...parts, text.slice(start)];
}
