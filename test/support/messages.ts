export const ORDERS = 'kafka.local.shop.orders';
export const TIME = '2024-03-05 10:20:30.000000';

/** Fields are written as "id:int, name:string". */
export function fieldsOf(text) {
  return text.split(/,\s*/).map((field) => {
    const colon = field.lastIndexOf(':');
    return { name: field.slice(0, colon), type: field.slice(colon + 1) };
  });
}

/** A UMS message. Each change is `[operation, version, ...values]`. */
export function ums(fields, changes, { namespace = ORDERS, protocol = 'data_increment_data' } = {}) {
  return JSON.stringify({
    protocol: { type: protocol },
    schema: { namespace, fields: fieldsOf(`ums_id_:long, ums_ts_:datetime, ums_op_:string, ${fields}`) },
    payload: changes.map(([operation, version, ...values]) => ({
      tuple: [version === null ? null : String(version), TIME, operation, ...values],
    })),
  });
}

/** A record from a message's text, or from the parts of a record that matter to the test. */
export function recordOf(message, offset = 0) {
  const { key = null, value = null, ...rest } = typeof message === 'string' ? { value: message } : message;
  const bytes = (content) => (content === null ? null : Buffer.from(content));
  return {
    cluster: '',
    topic: 'shop',
    partition: 0,
    offset,
    timestamp: 1_700_000_000_000 + offset,
    headers: [],
    key: bytes(key),
    value: bytes(value),
    ...rest,
  };
}

/** A message of inserts, each `[id, event time]`, whose version is its id. */
export function timed(...rows) {
  const message = JSON.parse(
    ums(
      'id:int',
      rows.map(([id]) => ['i', id, id]),
    ),
  );
  for (const [index, [, time]] of rows.entries()) message.payload[index].tuple[1] = time;
  return JSON.stringify(message);
}
