/** Apart and as literals, so that the bundler writes them into the loops that use them. */
export const FIRST_PRINTABLE = 0x20;
export const QUOTE = 0x22;
export const COMMA = 0x2c;
export const POINT = 0x2e;
export const ZERO = 0x30;
export const NINE = 0x39;
export const BACKSLASH = 0x5c;
export const LAST_ASCII = 0x7f;
