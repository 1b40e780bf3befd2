/** One line of CSV, as Spark's library reads and writes it. By default a quote is escaped by a backslash, not doubled. */
export interface CsvDialect {
  readonly separator: string;
  readonly quote: string;
  readonly escape: string;
  readonly trimsStart: boolean;
  readonly trimsEnd: boolean;
}

export interface Cell {
  readonly text: string;
  readonly isQuoted: boolean;
}

/** It stops after `most` cells. */
export function readCells(line: string, dialect: CsvDialect, most: number): Cell[] {
  const cells: Cell[] = [];
  for (let start = 0; start <= line.length && cells.length < most; ) {
    if (dialect.trimsStart) start = afterSpaces(line, start, dialect);
    const [cell, end] =
      line[start] === dialect.quote
        ? quotedCell(line, start, dialect)
        : plainCell(line, start, start, dialect);
    cells.push(cell);
    start = end + dialect.separator.length;
  }
  return cells;
}

function afterSpaces(line: string, start: number, { separator }: CsvDialect): number {
  let index = start;
  while (line.charCodeAt(index) <= 32 && !line.startsWith(separator, index)) index++;
  return index;
}

function plainCell(
  line: string,
  start: number,
  searchFrom: number,
  dialect: CsvDialect,
): [Cell, end: number] {
  const found = line.indexOf(dialect.separator, searchFrom);
  const end = found < 0 ? line.length : found;
  const text = line.slice(start, end);
  return [{ text: dialect.trimsEnd ? text.trimEnd() : text, isQuoted: false }, end];
}

function quotedCell(line: string, start: number, dialect: CsvDialect): [Cell, end: number] {
  let text = '';
  for (let index = start + 1; index < line.length; index++) {
    const isEscape =
      line[index] === dialect.escape && [dialect.quote, dialect.escape].includes(line[index + 1] ?? '');
    if (isEscape || line[index] !== dialect.quote) {
      text += line[isEscape ? ++index : index];
      continue;
    }
    const end = afterSpaces(line, index + 1, dialect);
    const isClosed = end === line.length || line.startsWith(dialect.separator, end);
    // After a stray quote, the cell is taken as it is written, up to the next separator.
    return isClosed ? [{ text, isQuoted: true }, end] : plainCell(line, start, index, dialect);
  }
  return [{ text, isQuoted: true }, line.length];
}

export function cellText(value: string, dialect: CsvDialect, isAlwaysQuoted: boolean): string {
  const { separator, quote, escape: escapeMark, trimsStart, trimsEnd } = dialect;
  const started = trimsStart ? value.trimStart() : value;
  const text = trimsEnd ? started.trimEnd() : started;
  if (
    !isAlwaysQuoted &&
    text !== '' &&
    ![separator, quote, '\n', '\r'].some((mark) => started.includes(mark))
  )
    return text;
  return (
    quote +
    text.replace(/./gs, (own) => (own === quote || own === escapeMark ? escapeMark + own : own)) +
    quote
  );
}
