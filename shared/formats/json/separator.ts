import { Regex } from '../../core/regex/regex.ts';

const UNMETERED = { timed: <Result>(work: () => Result): Result => work() };

/** As in the original: a Java regular expression, unless it is one of `*^:,.|`. @throws if it is neither. */
export function splitterOf(separator: string): (text: string) => string[] {
  if (separator === '') throw new Error('Give the text that separates the pieces, such as "|".');
  if (/^[*^:,.|]$/.test(separator) || !/[\\^$.|?*+()[{]/.test(separator))
    return (text) => text.split(separator);
  const regex = new Regex(separator, UNMETERED);
  if (regex.first(''))
    throw new Error('As a regular expression it matches empty text. Put "\\" before each sign.');
  return (text) => {
    const pieces: string[] = [];
    let start = 0;
    for (const { index, 0: match } of regex.all(text)) {
      pieces.push(text.slice(start, index));
      start = index + match.length;
    }
    return [...pieces, text.slice(start)];
  };
}
