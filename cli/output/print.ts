import { type Finding, findingText } from '../../shared/control/refusal.ts';
import { printableLines } from './table.ts';

/** Prints a command's answer: as it came for a script, or in words for a person. */
export function print(options: { readonly json?: boolean }, answer: unknown, inWords: () => string): void {
  console.log(options.json ? JSON.stringify(answer) : printableLines(inWords()));
}

export function warn(warnings: readonly Finding[], describe = findingText): void {
  for (const warning of warnings) console.error(printableLines(`Warning: ${describe(warning)}`));
}
