import type { Schema } from '../core/changes/change.ts';
import type { Order } from '../core/changes/order.ts';
import { getOrCreate } from '../core/collections.ts';
import { Outage, Postponed } from '../core/errors.ts';
import { DEFAULT_PROTOCOL } from '../core/protocol.ts';
import type { JsonObject } from '../core/values/json.ts';
import type { Column } from '../core/values/types.ts';
import { type DecodedMessage, schemaOf } from './decoded.ts';
import type { Parsed } from './json-message.ts';
import { SYSTEM_COLUMNS } from './row-layout.ts';
import { umsType } from './ums/encode.ts';

/**
 * The rows that a Job reads from an origin become UMS messages, since UMS can come beside any format. Their schema
 * also says what a format of changes would: the origin's own types, the table's key, and what the ids are made of.
 */

export interface ScanHead {
  readonly namespace: string;
  /** Without the system columns. */
  readonly columns: readonly Column[];
  readonly keys: readonly string[];
  readonly scale: Order['scale'];
}

interface ScanSchema {
  readonly fields: readonly {
    readonly name: string;
    readonly type: string;
    readonly sentAs?: Column['sentAs'];
  }[];
  readonly scan: { readonly format: number } & Pick<ScanHead, 'keys' | 'scale'>;
}

const FORMAT = 1;

/** Each row begins with its id, time and operation. */
export function encodeScan(
  { namespace, columns, keys, scale }: ScanHead,
  rows: readonly (readonly (string | null)[])[],
): Buffer {
  const fields = [...SYSTEM_COLUMNS, ...columns].map(({ name, type, sentAs }) => ({
    name,
    type: umsType(type),
    sentAs,
  }));
  const schema = { namespace, fields, scan: { format: FORMAT, keys, scale } };
  const payload = rows.map((tuple) => ({ tuple }));
  return Buffer.from(JSON.stringify({ protocol: { type: DEFAULT_PROTOCOL }, schema, payload }));
}

const described = new WeakMap<JsonObject, Pick<DecodedMessage, 'columns' | 'order' | 'keyNames'>>();

/** Adds what the schema says to what UMS's reader has made of the message. */
export function asScan(decoded: DecodedMessage, { body }: Parsed): DecodedMessage {
  const schema = body.schema as JsonObject;
  return {
    ...decoded,
    ...getOrCreate(described, schema, () => describe(decoded.columns, schema as unknown as ScanSchema)),
  };
}

function describe(
  read: Schema,
  { fields, scan }: ScanSchema,
): Pick<DecodedMessage, 'columns' | 'order' | 'keyNames'> {
  if (scan.format > FORMAT)
    throw new Postponed(
      new Outage('UNKNOWN_FORMAT', 'A later release has read these rows from the origin. Upgrade.'),
    );
  return {
    columns: schemaOf(
      read.map((column, index) => ({
        ...column,
        name: fields[index]?.name ?? column.name,
        sentAs: fields[index]?.sentAs,
      })),
    ),
    order: { scale: scan.scale, snapshot: { isRanked: false, isScan: true } },
    keyNames: scan.keys.length > 0 ? () => scan.keys : undefined,
  };
}
