import { parse } from './parser.ts';
import { coerce, compare, requireComparable, sqlError } from './values.ts';

const ORDERS = { '=': [0], IN: [0], '<': [-1], '<=': [-1, 0], '>': [1], '>=': [0, 1], '<>': [-1, 1] };
const flag = (value) => (value === null ? null : { type: 'BOOLEAN', value });

function columnOf(table, name) {
  const column = table.columns.find((own) => own.name === name);
  if (!column) throw sqlError(504, '42703', `Undefined column. columnName=${name}`);
  return column;
}

/** Checks an expression's names and types, and gives each parameter the type of what it stands beside. */
function typeOf(node, table, parameterTypes, expected?) {
  if ('parameter' in node) {
    parameterTypes[node.parameter] ??= expected;
    return expected;
  }
  if ('literal' in node) return node.literal?.type;
  if (node.column) return columnOf(table, node.column).type;
  for (const { test } of node.branches ?? []) if (test) typeOf(test, table, parameterTypes);
  const parts = node.parts ?? node.branches.map(({ result }) => result);
  const common = parts.map((part) => typeOf(part, table, parameterTypes)).find(Boolean);
  for (const part of parts) requireComparable(common, typeOf(part, table, parameterTypes, common));
  return node.branches ? common : 'BOOLEAN';
}

function evaluate(node, row, parameters) {
  if ('parameter' in node) return parameters[node.parameter];
  if ('literal' in node) return node.literal;
  if (node.column) return row.get(node.column) ?? null;
  if (node.branches) return choose(node, row, parameters);
  const [left, ...others] = node.parts.map((part) => evaluate(part, row, parameters));
  if (node.operator.startsWith('IS')) return flag((left === null) === (node.operator === 'IS NULL'));
  const truths = ORDERS[node.operator]
    ? others.map((right) => left && right && ORDERS[node.operator].includes(compare(left, right)))
    : [left, ...others].map((part) => part?.value ?? null);
  const decisive = node.operator !== 'AND';
  if (truths.includes(decisive)) return flag(decisive);
  return flag(truths.includes(null) ? null : !decisive);
}

function choose({ branches }, row, parameters) {
  const branch = branches.find(({ test }) => !test || evaluate(test, row, parameters)?.value);
  const value = branch ? evaluate(branch.result, row, parameters) : null;
  // A missing cell leaves the condition's bytes in the buffer, and the region server goes on to use them.
  if (branch?.result.column && !value)
    throw sqlError(201, '22000', 'Illegal data. CASE chose a missing cell.');
  return value;
}

/** Tables in memory. `compile` gives `{columns?, parameterTypes, run}`, and an upsert's `run` gives its commit. */
export class Engine {
  tables = new Map();

  compile(sql) {
    const statement = parse(sql);
    const table = this.tables.get(statement.table);
    if (!table && statement.kind !== 'create')
      throw sqlError(1012, '42M03', `Table undefined. tableName=${statement.table}`);
    const parameterTypes = Array(statement.parameterCount).fill(undefined);
    const plan = this[statement.kind](statement, table, parameterTypes);
    if (parameterTypes.includes(undefined)) throw sqlError(2004, 'INT05', 'Parameter value unbound.');
    return { ...plan, parameterTypes };
  }

  create({ table: name, isOptional, columns, keys, isImmutable }) {
    if (columns.some((column) => column.notNull && !keys.includes(column.name)) && !isImmutable)
      throw sqlError(
        1007,
        '42K01',
        'A non primary key column may only be declared as not null on tables with immutable rows.',
      );
    if (new Set(columns.map((column) => column.name)).size < columns.length)
      throw sqlError(514, '42892', 'A duplicate column name was detected.');
    const run = () => {
      if (!this.tables.has(name)) this.tables.set(name, { columns, keys, isImmutable, rows: new Map() });
      else if (!isOptional) throw sqlError(1013, '42M04', 'Table already exists.');
    };
    return { run };
  }

  alter({ isOptional, column }, table) {
    const run = () => {
      if (!table.columns.some(({ name }) => name === column.name)) table.columns.push(column);
      else if (!isOptional) throw sqlError(514, '42892', 'A duplicate column name was detected.');
    };
    return { run };
  }

  select({ items: listed, where }, table, parameterTypes) {
    const items = listed ?? table.columns.map(({ name }) => ({ value: { column: name } }));
    if (where) typeOf(where, table, parameterTypes);
    return {
      columns: items.map(({ value, alias }) => ({
        name: alias || value.column,
        type: typeOf(value, table, parameterTypes),
      })),
      run: (parameters) =>
        [...table.rows.values()]
          .filter((row) => !where || evaluate(where, row, parameters)?.value)
          .map((row) => items.map(({ value }) => evaluate(value, row, parameters))),
    };
  }

  upsert({ names, values, assignments }, table, parameterTypes) {
    if (names.length !== values.length)
      throw sqlError(1020, '42Y60', 'Number of columns upserting must match number of values.');
    if (assignments && table.isImmutable)
      throw sqlError(
        1219,
        '42Z19',
        'The ON DUPLICATE KEY UPDATE clause may not be used for immutable tables.',
      );
    if (assignments?.some(({ name }) => table.keys.includes(name)))
      throw sqlError(1218, '42Z18', 'Primary key columns may not be updated.');
    const resolve = ({ name, value }) => {
      const column = columnOf(table, name);
      requireComparable(column.type, typeOf(value, table, parameterTypes, column.type));
      return { column, value };
    };
    const inserts = names.map((name, index) => resolve({ name, value: values[index] }));
    const updates = assignments?.map(resolve) ?? inserts;
    const run = (parameters) => {
      const cells = (own, row) =>
        own.map(({ column, value }) => [column.name, coerce(evaluate(value, row, parameters), column)]);
      const inserted = new Map(cells(inserts, new Map()));
      if (table.keys.some((name) => !inserted.get(name)))
        throw sqlError(218, '23018', 'Constraint violation. A key may not be null');
      const key = JSON.stringify(
        table.keys.map((name) =>
          [inserted.get(name).value].map((value) => (Buffer.isBuffer(value) ? value : String(value))),
        ),
      );
      return () => {
        const stored = table.rows.get(key);
        table.rows.set(key, stored ? new Map([...stored, ...cells(updates, stored)]) : inserted);
      };
    };
    return { run };
  }
}
