import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { sourceSchema } from '../../shared/control/manifest/source-schema.ts';
import { RowError } from '../../shared/core/errors.ts';
import { Decoder } from '../../shared/formats/decoder.ts';
import { Message, orUnreadable } from '../../shared/formats/message.ts';
import { FORMATS } from '../../shared/formats/registry.ts';
import { canal, dms, json, maxwell, postgresEvent } from '../support/changes.ts';
import { decoderOf } from '../support/decode.ts';
import { ORDERS, recordOf } from '../support/messages.ts';

/** What every format has to do. A new one needs a writer here, or all its cases fail. */

const FIELDS = { ums_id_: 'long', ums_ts_: 'datetime', ums_op_: 'string', id: 'long', name: 'string' };
const fieldsOf = (types) => Object.entries(types).map(([name, type]) => ({ name, type, nullable: true }));
const word = (operation, ...words) => words['iud'.indexOf(operation)];

/** Each writes one change to a row of `orders`, as the `nth` of its topic. */
const WRITERS = {
  ums: {
    write: (operation, { id, name }, nth) =>
      json({
        protocol: { type: 'data_increment_data' },
        schema: { namespace: `${ORDERS}.*.*.*`, fields: fieldsOf(FIELDS) },
        payload: [{ tuple: [nth, '2026-03-01 09:00:00', operation, id, name] }],
      }),
  },
  json: {
    settings: {
      schema: {
        fields: [
          { name: 'id', type: 'long' },
          { name: 'name', type: 'string' },
          { name: 'ums_op_', type: 'string' },
        ],
      },
    },
    write: (operation, row) => json({ ...row, ums_op_: operation }),
  },
  debezium: { write: (operation, row, nth) => postgresEvent(word(operation, 'c', 'u', 'd'), 8 * nth, row) },
  connect: {
    write: (operation, row) => json({ ...row, __op: word(operation, 'c', 'u', 'd') }),
  },
  canal: {
    write: (operation, row) =>
      canal(word(operation, 'INSERT', 'UPDATE', 'DELETE'), [row], {
        mysqlType: { id: 'bigint', name: 'text' },
      }),
  },
  maxwell: { write: (operation, row) => maxwell(word(operation, 'insert', 'update', 'delete'), row) },
  dms: { write: (operation, row) => dms(word(operation, 'insert', 'update', 'delete'), row) },
};

const NAME = 'Åse "订单" \\ 🚀';
const ROW = { id: '#9007199254740993', name: NAME };

describe.each(FORMATS)('$name', (format) => {
  const { settings, write } = WRITERS[format.name] ?? {};
  const source = { namespace: ORDERS, format: format.name, ...settings };
  const rowsOf = (value, offset) => decoderOf(source)(value, offset)[0];
  const decoder = new Decoder(sourceSchema.parse(source));
  const messageOf = (bytes) => new Message({ ...recordOf('{}', 1), value: Buffer.from(bytes) });

  it.each(['i', 'u', 'd'])('gives the operation %s with its row, exactly', (operation) => {
    expect(rowsOf(write(operation, ROW, 1), 1)).toMatchObject([
      { ums_op_: operation, id: '9007199254740993', name: NAME, ums_ts_: expect.stringMatching(/^\d{4}-/) },
    ]);
  });

  it('keeps a null a null', () => {
    expect(rowsOf(write('i', { ...ROW, name: null }, 1), 1)).toMatchObject([{ name: null }]);
  });

  it('gives a later change a greater id, and a repeated one the same', () => {
    const [first, again, later] = [1, 1, 2].map((nth) =>
      BigInt(rowsOf(write('u', ROW, nth), nth)[0].ums_id_),
    );
    expect(again).toBe(first);
    expect(later).toBeGreaterThan(first);
  });

  it('says what table a message is of, in the way that it declares', () => {
    const { protocol, namespace, origin, isControl = false } = format.peek(messageOf(write('i', ROW, 1)));
    expect({ protocol, isControl }).toEqual({ protocol: 'data_increment_data', isControl: false });
    expect({ namespace: namespace?.table, origin: origin?.at(-1) }).toEqual(
      format.tableFrom === 'topic' ? {} : { [format.tableFrom]: 'orders' },
    );
  });

  it('gives messages of one shape the same schema, by which plans are cached', () => {
    const [first, second] = [1, 2].map((nth) => decoder.decode(messageOf(write('i', ROW, nth))));
    expect(second.columns).toBe(first.columns);
  });

  it('meets damaged bytes only with a row error, which does not quote the row', () => {
    const whole = Buffer.from(write('u', { id: 1, name: 'personal' }, 1));
    const place = fc.nat(whole.length - 1);
    const damaged = fc.oneof(
      place.map((end) => whole.subarray(0, end + 1)),
      fc.tuple(place, fc.nat(255)).map(([index, byte]) => whole.with(index, byte)),
      fc.uint8Array({ minLength: 1 }),
    );
    const errors = fc.sample(damaged, { seed: 1, numRuns: 500 }).flatMap((bytes) => {
      const envelope = orUnreadable(() => format.peek(messageOf(bytes)));
      const decoded = orUnreadable(() => decoder.decode(messageOf(bytes)));
      return [envelope, decoded, ...(decoded.rows ?? [])].filter((own) => own instanceof RowError);
    });
    expect(errors.length).toBeGreaterThan(500);
    expect(errors.filter(({ message }) => message.includes('personal'))).toEqual([]);
  });

  it('has an epoch, unless its messages bring their own ids', () => {
    const idIn = (offset) => rowsOf(write('u', ROW, 1), offset)[0].ums_id_;
    if (idIn(1) !== idIn(2) || format.tableFrom === 'origin') expect(format.settings).toHaveProperty('epoch');
    else expect(format.settings).not.toHaveProperty('epoch');
  });

  it('shares the schema of a setting with the formats that have one of that name', () => {
    for (const [name, schema] of Object.entries(format.settings))
      for (const other of FORMATS)
        expect(other.settings[name] ?? schema, `${name} of ${other.name}`).toBe(schema);
  });

  it("has only optional settings, and refuses the other formats' by name", () => {
    expect(sourceSchema.safeParse({ namespace: ORDERS, format: format.name }).success).toBe(true);
    const foreign = format.settings.table ? { useDefaultKey: true } : { table: 'orders' };
    expect(sourceSchema.safeParse({ ...source, ...foreign }).error.issues).toMatchObject([
      { path: Object.keys(foreign), message: expect.stringContaining('only for format') },
    ]);
  });
});
