import { at } from '../../core/collections.ts';

/** The code of each letter from A to Z. A vowel, 0, parts two equal codes, and H or W, 7, does not. */
const SOUNDEX_CODES = '01230127022455012623017202';

export function soundex(text: string): string {
  if (!/^[a-z]/i.test(text)) return text;
  const codes = text.replace(/./gs, (letter) =>
    /[a-z]/i.test(letter) ? at(SOUNDEX_CODES, letter.toUpperCase().charCodeAt(0) - 65) : '0',
  );
  const runs = (codes.charAt(0) + codes.slice(1).replaceAll('7', '')).replace(/(.)(?=\1)/g, '');
  return `${text.charAt(0).toUpperCase()}${runs.slice(1).replaceAll('0', '')}000`.slice(0, 4);
}
