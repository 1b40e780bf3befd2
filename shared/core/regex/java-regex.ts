import { InvalidExpression } from '../errors.ts';

/** A Java regular expression in JavaScript's spelling, for the `v` flag. */
export interface Translation {
  readonly source: string;
  readonly groupCount: number;
  /** Groups in loops, which JavaScript and Java may leave with different text. */
  readonly unstableGroups: ReadonlySet<number>;
  /** An upper bound on the steps of a search in text of this length. */
  cost(length: number): number;
}

const LINE_END = String.raw`\n\r\u0085\u2028\u2029`;
const WORD = String.raw`[\p{L}\p{Nd}_]`;
const END_OF_INPUT = String.raw`(?:$|(?=\r\n$)|(?=[${LINE_END}]$)(?!(?<=\r)\n))`;

const CLASS_ESCAPES = new Map([
  ['d', '0-9'],
  ['w', 'A-Za-z0-9_'],
  ['s', String.raw` \t\n\v\f\r`],
  ['h', String.raw` \t\u00a0\u1680\u180e\u2000-\u200a\u202f\u205f\u3000`],
  ['v', String.raw`\v\f${LINE_END}`],
]);

const POSIX_CLASSES = new Map([
  ['Lower', 'a-z'],
  ['Upper', 'A-Z'],
  ['Alpha', 'a-zA-Z'],
  ['Digit', '0-9'],
  ['Alnum', 'a-zA-Z0-9'],
  ['XDigit', '0-9a-fA-F'],
  ['ASCII', String.raw`\x00-\x7f`],
  ['Punct', String.raw`\x21-\x2f\x3a-\x40\x5b-\x60\x7b-\x7e`],
  ['Graph', String.raw`\x21-\x7e`],
  ['Print', String.raw`\x20-\x7e`],
  ['Cntrl', String.raw`\x00-\x1f\x7f`],
  ['Blank', String.raw` \t`],
  ['Space', String.raw` \t\n\v\f\r`],
]);

const ANCHORS = new Map([
  ['A', '^'],
  ['z', '$'],
  ['Z', END_OF_INPUT],
  ['b', `(?:(?<=${WORD})(?!${WORD})|(?<!${WORD})(?=${WORD}))`],
  ['B', `(?:(?<=${WORD})(?=${WORD})|(?<!${WORD})(?!${WORD}))`],
  ['R', String.raw`(?:\r\n|[\v\f${LINE_END}])`],
]);

const CONTROLS = new Map(Object.entries({ t: 9, n: 10, f: 12, r: 13, a: 7, e: 27 }));

/** @throws InvalidExpression if Java would not read the pattern, or JavaScript cannot match as Java would. */
export function translateRegex(pattern: string): Translation {
  return new Translator(pattern).translate();
}

class Translator {
  #rest: string;
  #flags = '';
  #groupCount = 0;
  #loops = 0;
  #choices = 1;
  readonly #unstable = new Set<number>();

  constructor(pattern: string) {
    const quote = (text: string): string =>
      [...text].map((own) => `\\x{${codeOf(own).toString(16)}}`).join('');
    this.#rest = pattern.replace(/\\Q(.*?)(?:\\E|$)|\\./gs, (whole, text?: string) =>
      text === undefined ? whole : quote(text),
    );
  }

  translate(): Translation {
    const source = this.#alternatives();
    if (this.#rest !== '') throw invalid('it has a ")" that closes nothing');
    const [choices, loops] = [this.#choices * source.length, this.#loops];
    return {
      source,
      groupCount: this.#groupCount,
      unstableGroups: this.#unstable,
      cost: (length) => choices * (length + 2) ** (loops + 1),
    };
  }

  #alternatives(): string {
    const outerFlags = this.#flags;
    const branches = [''];
    while (this.#rest !== '' && !this.#rest.startsWith(')')) {
      if (this.#take(/^\|/)) branches.push('');
      else branches[branches.length - 1] += this.#term();
    }
    this.#flags = outerFlags;
    this.#choices *= branches.length;
    return branches.join('|');
  }

  #term(): string {
    const [groupsBefore, isGroup] = [this.#groupCount, this.#rest.startsWith('(')];
    const isCapture = /^\((?!\?)|^\(\?<\w/.test(this.#rest);
    const atom = this.#atom();
    const [, quantifier, manner] = this.#take(/^([*+?]|\{\d+(?:,\d*)?\})([?+]?)/) ?? [];
    if (!quantifier) return atom;
    if (manner === '+') throw unsupported('a possessive quantifier');

    if (quantifier === '?') {
      this.#choices *= 2;
    } else if (isGroup) {
      this.#choices = Number.POSITIVE_INFINITY;
      const first = groupsBefore + (isCapture && !mayMatchNothing(atom) ? 2 : 1);
      for (let group = first; group <= this.#groupCount; group++) this.#unstable.add(group);
    } else {
      this.#loops++;
    }
    return `(?:${atom})${quantifier}${manner}`;
  }

  #atom(): string {
    if (this.#take(/^\(/)) return this.#group();
    if (this.#take(/^\[/)) return this.#characterClass();
    if (this.#take(/^\./)) return this.#flags.includes('s') ? String.raw`[\s\S]` : `[^${LINE_END}]`;
    const isMultiline = this.#flags.includes('m');
    if (this.#take(/^\^/)) return isMultiline ? String.raw`(?:^|(?<=[${LINE_END}])(?!(?<=\r)\n))(?!$)` : '^';
    if (this.#take(/^\$/))
      return isMultiline ? String.raw`(?:$|(?=[${LINE_END}])(?!(?<=\r)\n))` : END_OF_INPUT;
    if (/^[*+?{]/.test(this.#rest))
      throw invalid(`"${this.#rest[0]}" has nothing to repeat; escape it as \\\\${this.#rest[0]}`);

    const anchor = this.#take(/^\\([AzZbBR])/)?.[1];
    if (anchor) return ANCHORS.get(anchor) ?? '';
    const reference = this.#take(/^\\(?:[1-9]|k<\w+>)/)?.[0];
    if (reference) return this.#backReference(reference);
    return this.#namedClass() ?? `[${this.#range(this.#character())}]`;
  }

  #backReference(reference: string): string {
    if (this.#flags.includes('i')) throw unsupported('a back-reference that ignores case');
    this.#choices = Number.POSITIVE_INFINITY;
    return `(?:${reference})`;
  }

  #group(): string {
    const [, on = '', off = '', end] = this.#take(/^\?([a-zA-Z]*)(?:-([a-zA-Z]*))?([:)])/) ?? [];
    if (/[^ism]/.test(on + off)) throw unsupported('a flag other than i, s and m');
    const outerFlags = this.#flags;
    this.#flags = [...(outerFlags + on)].filter((flag) => !off.includes(flag)).join('');
    if (end === ')') return '';

    const opening = end ? '?:' : (this.#take(/^\?(?:<?[=!]|<[a-zA-Z][a-zA-Z0-9]*>)/)?.[0] ?? '');
    if (this.#rest.startsWith('?') && !opening) throw unsupported('an atomic group');
    if (opening === '' || opening.endsWith('>')) this.#groupCount++;
    const inside = this.#alternatives();
    if (!this.#take(/^\)/)) throw invalid('a "(" is never closed');
    this.#flags = outerFlags;
    return `(${opening}${inside})`;
  }

  #characterClass(): string {
    const negation = this.#take(/^\^/) ? '^' : '';
    const operands = [''];
    // A "]" in first place is an ordinary character.
    for (let isFirst = true; isFirst || !this.#take(/^\]/); isFirst = false) {
      if (this.#rest === '') throw invalid('a "[" is never closed');
      if (this.#take(/^&&/)) operands.push('');
      else operands[operands.length - 1] += this.#classMember();
    }
    return `[${negation}${operands.map((operand) => `[${operand}]`).join('&&')}]`;
  }

  #classMember(): string {
    const set = this.#take(/^\[/) ? this.#characterClass() : this.#namedClass();
    if (set) return set;
    const low = this.#character();
    const high = this.#take(/^-(?![[\]]|$)/) ? this.#character() : low;
    if (high < low) throw invalid('a range runs backwards');
    return this.#range(low, high);
  }

  #namedClass(): string | undefined {
    const [, letter, property] = this.#take(/^\\([dwshv]|p(?=[{A-Z]))((?<=p)(?:\{[\w=]+\}|[A-Z]))?/i) ?? [];
    if (!letter) return undefined;
    const members = property
      ? this.#property(property.replace(/[{}]/g, ''))
      : CLASS_ESCAPES.get(letter.toLowerCase());
    if (!members) throw invalid('a "\\p" needs a name in braces');
    return `[${letter === letter.toUpperCase() ? '^' : ''}${members}]`;
  }

  #property(name: string): string {
    if (this.#flags.includes('i') && /^(Is)?(Lower|Upper|L[lut])/.test(name))
      throw unsupported('a class of one case that ignores case');
    const posix = POSIX_CLASSES.get(name);
    if (posix) return posix;
    const bare = name.replace(/^(Is|script=|sc=)/, '');
    if (/^([A-Z][a-z]?|Alphabetic|Letter|Punctuation)$/.test(bare)) return `\\p{${bare}}`;
    if (bare === name) throw unsupported(`the class ${name}`);
    return `\\p{Script=${bare}}`;
  }

  #character(): number {
    const pair = this.#take(/^\\u(d[89ab][\da-f]{2})\\u(d[c-f][\da-f]{2})/i);
    if (pair) return codeOf(String.fromCharCode(...pair.slice(1).map((half) => Number.parseInt(half, 16))));
    const hexadecimal = this.#take(/^\\(?:x\{([\da-fA-F]+)\}|x([\da-fA-F]{2})|u([\da-fA-F]{4}))/)
      ?.slice(1)
      .find(Boolean);
    if (hexadecimal) return Number.parseInt(hexadecimal, 16);
    const octal = this.#take(/^\\0([0-3]?[0-7]{1,2})/)?.[1];
    if (octal) return Number.parseInt(octal, 8);

    const [, backslash, character = ''] = this.#take(/^(\\?)(.)/su) ?? [];
    if (!backslash && character === '\\') throw invalid('it ends in a backslash');
    if (!backslash || !/[a-zA-Z0-9]/.test(character)) return codeOf(character);
    const control = CONTROLS.get(character);
    if (control === undefined) throw unsupported(`the escape \\${character}`);
    return control;
  }

  /** Java ignores the case of ASCII letters only, which JavaScript's own flag would go beyond. */
  #range(low: number, high = low): string {
    const span = (from: number, to: number): string =>
      from > to ? '' : `\\u{${from.toString(16)}}-\\u{${to.toString(16)}}`;
    if (!this.#flags.includes('i')) return span(low, high);
    const shifted = (first: number, shift: number): string =>
      span(Math.max(low, first) + shift, Math.min(high, first + 25) + shift);
    return span(low, high) + shifted(codeOf('A'), 32) + shifted(codeOf('a'), -32);
  }

  #take(pattern: RegExp): RegExpExecArray | undefined {
    const match = pattern.exec(this.#rest) ?? undefined;
    if (match) this.#rest = this.#rest.slice(match[0].length);
    return match;
  }
}

/** Java lets a loop take one last empty turn, which then empties the group. JavaScript does not. */
function mayMatchNothing(group: string): boolean {
  return /\(\?<?[=!]|\\[1-9k]/.test(group) || new RegExp(`^${group}$`, 'v').test('');
}

function codeOf(character: string): number {
  return character.codePointAt(0) ?? 0;
}

function invalid(problem: string): InvalidExpression {
  return new InvalidExpression(`The regular expression is not valid: ${problem}.`);
}

function unsupported(feature: string): InvalidExpression {
  return new InvalidExpression(`The regular expression uses ${feature}, which is not supported.`);
}
