import { sqlError, TYPES } from './values.ts';

/** The part of Phoenix's grammar that has CREATE TABLE, ALTER TABLE ADD, UPSERT VALUES and a SELECT of one table. */

const TOKEN = /\s+|--.*|"[^"]+"|'(?:[^']|'')*'|\w+|<=|>=|<>|./g;
const RESERVED =
  /^(SELECT|FROM|WHERE|TABLE|DEFAULT|CONSTRAINT|END|CASE|WHEN|THEN|ELSE|VALUES|KEY|NULL|IN|IS|ON|AS)$/;

export function parse(sql) {
  const parser = new Parser(sql);
  const statement = parser.statement();
  if (parser.tokens.length > 0) parser.fail();
  return { ...statement, parameterCount: parser.parameterCount };
}

class Parser {
  parameterCount = 0;
  tokens: string[];

  constructor(sql) {
    const tokens = sql.match(TOKEN).filter((token) => !/^(\s|--)/.test(token));
    this.tokens = tokens.map((token) => (/^\w/.test(token) ? token.toUpperCase() : token));
  }

  fail() {
    throw sqlError(601, '42P00', `Syntax error. Encountered "${this.tokens[0]}"`);
  }

  accept(text) {
    const words = text.split(' ');
    return (
      words.every((word, index) => this.tokens[index] === word) &&
      this.tokens.splice(0, words.length).length > 0
    );
  }

  expect(text) {
    return this.accept(text) || this.fail();
  }

  list(item) {
    const items = [item()];
    while (this.accept(',')) items.push(item());
    return items;
  }

  bracketed(item) {
    this.expect('(');
    const items = this.list(item);
    this.expect(')');
    return items;
  }

  name() {
    const [token = ''] = this.tokens;
    if (!/^("[^"]+"|[A-Z]\w*)$/.test(token) || RESERVED.test(token)) this.fail();
    return this.tokens.shift().replaceAll('"', '');
  }

  table() {
    const first = this.name();
    return this.accept('.') ? `${first}.${this.name()}` : first;
  }

  statement() {
    if (this.accept('CREATE TABLE')) return this.create();
    if (this.accept('UPSERT INTO')) return this.upsert();
    if (this.accept('SELECT')) return this.select();
    this.expect('ALTER TABLE');
    const table = this.table();
    this.expect('ADD');
    return { kind: 'alter', table, isOptional: this.accept('IF NOT EXISTS'), column: this.column() };
  }

  column() {
    const [name, type] = [this.name(), this.tokens.shift()];
    if (!TYPES.includes(type)) this.fail();
    const [size, scale] = this.tokens[0] === '(' ? this.bracketed(() => Number(this.tokens.shift())) : [];
    return { name, type, size, scale, notNull: this.accept('NOT NULL') };
  }

  create() {
    const [isOptional, table] = [this.accept('IF NOT EXISTS'), this.table()];
    this.expect('(');
    const columns = this.list(() => this.column());
    this.expect('CONSTRAINT');
    this.name();
    this.expect('PRIMARY KEY');
    const keys = this.bracketed(() => this.name());
    this.expect(')');
    return {
      kind: 'create',
      table,
      isOptional,
      columns,
      keys,
      isImmutable: this.accept('IMMUTABLE_ROWS = TRUE'),
    };
  }

  upsert() {
    const [table, names] = [this.table(), this.bracketed(() => this.name())];
    this.expect('VALUES');
    const values = this.bracketed(() => this.expression());
    const assignment = () => ({ name: this.name(), value: this.expect('=') && this.expression() });
    const assignments = this.accept('ON DUPLICATE KEY UPDATE') ? this.list(assignment) : undefined;
    return { kind: 'upsert', table, names, values, assignments };
  }

  select() {
    const item = () => ({ value: this.expression(), alias: this.accept('AS') && this.name() });
    const items = this.accept('*') ? undefined : this.list(item);
    this.expect('FROM');
    return { kind: 'select', items, table: this.table(), where: this.accept('WHERE') && this.expression() };
  }

  expression([operator, ...tighter] = ['OR', 'AND']) {
    if (!operator) return this.comparison();
    const parts = [this.expression(tighter)];
    while (this.accept(operator)) parts.push(this.expression(tighter));
    return parts.length > 1 ? { operator, parts } : parts[0];
  }

  comparison() {
    const left = this.term();
    for (const operator of ['IS NULL', 'IS NOT NULL'])
      if (this.accept(operator)) return { operator, parts: [left] };
    if (this.accept('IN')) return { operator: 'IN', parts: [left, ...this.bracketed(() => this.term())] };
    const operator = ['=', '<', '<=', '>', '>=', '<>'].find((own) => this.accept(own));
    return operator ? { operator, parts: [left, this.term()] } : left;
  }

  term() {
    if (this.accept('?')) return { parameter: this.parameterCount++ };
    if (this.accept('NULL')) return { literal: null };
    if (this.accept('CASE')) return this.choice();
    if (/^\d+$/.test(this.tokens[0]))
      return { literal: { type: 'BIGINT', value: BigInt(this.tokens.shift()) } };
    if (/^'.+'$/s.test(this.tokens[0]))
      return { literal: { type: 'VARCHAR', value: this.tokens.shift().slice(1, -1).replaceAll("''", "'") } };
    if (!this.accept('(')) return { column: this.name() };
    const inner = this.expression();
    this.expect(')');
    return inner;
  }

  choice() {
    const branches = [];
    while (this.accept('WHEN'))
      branches.push({ test: this.expression(), result: this.expect('THEN') && this.expression() });
    if (this.accept('ELSE')) branches.push({ result: this.expression() });
    this.expect('END');
    return { branches };
  }
}
