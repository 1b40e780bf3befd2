import { RowError } from '../../core/errors.ts';
import { LIMITS } from '../limits.ts';
import { sparkText } from '../types/to-text.ts';

/**
 * JSON as Spark's functions read it, which `JSON.parse` does not: numbers keep their text, a key may come
 * twice, single quotes and raw line breaks are allowed, and whatever follows the first value is ignored.
 */
export type Json =
  | { readonly kind: 'object'; readonly entries: readonly (readonly [string, Json])[] }
  | { readonly kind: 'array'; readonly items: readonly Json[] }
  | { readonly kind: 'string' | 'number' | 'boolean' | 'null'; readonly text: string };

const MAX_DEPTH = 1000;

/** What Spark's options allow beyond the standard. */
export interface JsonSyntax {
  readonly allowComments: boolean;
  readonly allowSingleQuotes: boolean;
  readonly allowUnquotedFieldNames: boolean;
  readonly allowUnquotedControlChars: boolean;
  readonly allowNumericLeadingZeros: boolean;
  readonly allowNonNumericNumbers: boolean;
  readonly allowBackslashEscapingAnyCharacter: boolean;
}

/** As `from_json` reads without options. */
export const DEFAULT_SYNTAX: JsonSyntax = {
  allowComments: false,
  allowSingleQuotes: true,
  allowUnquotedFieldNames: false,
  allowUnquotedControlChars: false,
  allowNumericLeadingZeros: false,
  allowNonNumericNumbers: true,
  allowBackslashEscapingAnyCharacter: false,
};

/** As the functions that take no options read. */
const PATH_SYNTAX: JsonSyntax = {
  ...DEFAULT_SYNTAX,
  allowUnquotedControlChars: true,
  allowNonNumericNumbers: false,
};

const SPACE = /[ \t\r\n]*/y;
const COMMENT = /\/\/[^\r\n]*|\/\*.*?\*\//sy;
const BARE_NAME = /[\p{L}\p{N}_$@#*+-]+/uy;
const SCALAR = /(?:(-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)(?![\d.eE])|(true|false)\b|null\b)/y;
const NOT_FINITE = /NaN|[+-]?Infinity|[+-]INF/y;
const STRINGS = new Map([
  ['"', /"([^"\\]*(?:\\(?:[^u]|u[\da-fA-F]{4})[^"\\]*)*)"/y],
  ["'", /'([^'\\]*(?:\\(?:[^u]|u[\da-fA-F]{4})[^'\\]*)*)'/y],
]);
const BELOW_SPACE = /[^ -\uffff]/;
const ESCAPES: Readonly<Record<string, string>> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };

/** Undefined if the text does not start with a whole JSON value. */
export function readJson(text: string, syntax: JsonSyntax = PATH_SYNTAX): Json | undefined {
  return new JsonReader(text, syntax).value(0);
}

class JsonReader {
  readonly #text: string;
  readonly #syntax: JsonSyntax;
  #position = 0;
  #values = 0;

  constructor(text: string, syntax: JsonSyntax) {
    this.#syntax = syntax;
    this.#text = text;
  }

  value(depth: number): Json | undefined {
    if (depth > MAX_DEPTH) return undefined;
    if (++this.#values > LIMITS.jsonValues)
      throw new RowError('TOO_LONG', `A function would read JSON of over ${LIMITS.jsonValues} values.`);
    if (this.#accept('[')) {
      const items = this.#list(']', () => this.value(depth + 1));
      return items && { kind: 'array', items };
    }
    if (this.#accept('{')) {
      const entries = this.#list('}', () => this.#entry(depth + 1));
      return entries && { kind: 'object', entries };
    }
    const text = this.#string();
    if (text !== undefined) return { kind: 'string', text };
    return this.#scalar();
  }

  #scalar(): Json | undefined {
    const [word, number, truth] = this.#match(SCALAR) ?? [];
    if (word === undefined) {
      const special = this.#syntax.allowNonNumericNumbers ? this.#match(NOT_FINITE)?.[0] : undefined;
      return special === undefined ? undefined : { kind: 'number', text: special.replace('INF', 'Infinity') };
    }
    if (!number) return { kind: truth ? 'boolean' : 'null', text: word };
    const text = number.replace(/^(-?)0+(?=\d)/, '$1');
    return text === number || this.#syntax.allowNumericLeadingZeros ? { kind: 'number', text } : undefined;
  }

  #entry(depth: number): [string, Json] | undefined {
    const key =
      this.#string() ?? (this.#syntax.allowUnquotedFieldNames ? this.#match(BARE_NAME)?.[0] : undefined);
    const value = key !== undefined && this.#accept(':') ? this.value(depth) : undefined;
    return value && [key ?? '', value];
  }

  #list<Item>(closing: string, read: () => Item | undefined): Item[] | undefined {
    const items: Item[] = [];
    if (this.#accept(closing)) return items;
    do {
      const item = read();
      if (item === undefined) return undefined;
      items.push(item);
    } while (this.#accept(','));
    return this.#accept(closing) ? items : undefined;
  }

  #string(): string | undefined {
    this.#skipSpace();
    const pattern = STRINGS.get(this.#text[this.#position] ?? '');
    const [quoted, inside] = (pattern && this.#match(pattern)) ?? [];
    if (quoted === undefined || inside === undefined) return undefined;
    const { allowSingleQuotes, allowUnquotedControlChars, allowBackslashEscapingAnyCharacter } = this.#syntax;
    let isAllowed =
      (allowSingleQuotes || quoted[0] === '"') && (allowUnquotedControlChars || !BELOW_SPACE.test(inside));
    const text = inside.replace(/\\(?:u(....)|(.))/gs, (_, code?: string, letter = '') => {
      isAllowed &&= allowBackslashEscapingAnyCharacter || `"'\\/bfnrt`.includes(letter);
      return code ? String.fromCharCode(Number.parseInt(code, 16)) : (ESCAPES[letter] ?? letter);
    });
    if (!isAllowed) this.#position -= quoted.length;
    return isAllowed ? text : undefined;
  }

  #skipSpace(): void {
    do this.#match(SPACE);
    while (this.#syntax.allowComments && this.#match(COMMENT));
  }

  #accept(symbol: string): boolean {
    this.#skipSpace();
    const isNext = this.#text[this.#position] === symbol;
    if (isNext) this.#position++;
    return isNext;
  }

  #match(pattern: RegExp): RegExpExecArray | undefined {
    pattern.lastIndex = this.#position;
    const match = pattern.exec(this.#text) ?? undefined;
    if (match) this.#position = pattern.lastIndex;
    return match;
  }
}

/** Writes JSON back as Spark does: compactly, and with a number that has a fraction as a double. */
export function writeJson(json: Json): string {
  switch (json.kind) {
    case 'object':
      return `{${json.entries.map(([key, value]) => `${quoteInBytes(key)}:${writeJson(value)}`).join()}}`;
    case 'array':
      return `[${json.items.map(writeJson).join()}]`;
    case 'string':
      return quoteInBytes(json.text);
    case 'number':
      return /^-?\d+$/.test(json.text)
        ? json.text.replace(/^-0$/, '0')
        : doubleJson(Number(json.text), 'double');
    default:
      return json.text;
  }
}

export function doubleJson(value: number, kind: 'float' | 'double'): string {
  return Number.isFinite(value) ? sparkText(value, { kind }) : `"${value}"`;
}

export function quoteJson(text: string): string {
  return JSON.stringify(text).replace(/\\(?:u(....)|.)/g, (whole, code?: string) =>
    code ? `\\u${code.toUpperCase()}` : whole,
  );
}

/** When Spark copies JSON it writes bytes, and that writer also escapes emoji and the like. */
function quoteInBytes(text: string): string {
  return quoteJson(text).replace(
    /[\ud800-\udfff]/g,
    (half) => `\\u${half.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

/** A string without its quotes, and anything else as JSON. */
export function plainText(json: Json): string {
  return json.kind === 'string' ? json.text : writeJson(json);
}
