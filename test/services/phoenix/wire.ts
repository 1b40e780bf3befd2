/** Avatica's messages, from its .proto files. This shares no code with the connector, so each checks the other. */

const MESSAGES = {
  WireMessage: 'name 1 string, wrapped 2 bytes',
  Properties: 'isDirty 1 bool, autoCommit 2 bool, hasAutoCommit 7 bool',
  Handle: 'connectionId 1 string, id 2 int, signature 3 Signature',
  Signature: 'columns 1 Column*, sql 2 string, parameters 3 Parameter*',
  Column: 'ordinal 1 int, label 9 string, columnName 10 string, type 20 Type',
  Type: 'name 2 string',
  Parameter: 'typeName 5 string',
  Frame: 'offset 1 int, done 2 bool, rows 3 Row*',
  Row: 'values 1 Cell*',
  Cell: 'scalar 4 TypedValue',
  TypedValue:
    'rep 1 int, bool 2 bool, string 3 string, number 4 sint, bytes 5 bytes, double 6 double, null 7 bool',
  Update: 'values 1 TypedValue*',
  OpenConnectionRequest: 'connectionId 1 string',
  CloseConnectionRequest: 'connectionId 1 string',
  ConnectionSyncRequest: 'connectionId 1 string, properties 2 Properties',
  ColumnsRequest: 'schema 2 string, table 3 string, connectionId 5 string, hasSchema 7 bool, hasTable 8 bool',
  PrepareRequest: 'connectionId 1 string, sql 2 string, maxRows 4 int',
  ExecuteRequest:
    'handle 1 Handle, values 2 TypedValue*, oldFrameSize 3 int, hasValues 4 bool, frameSize 5 int',
  ExecuteBatchRequest: 'connectionId 1 string, statementId 2 int, updates 3 Update*',
  FetchRequest: 'connectionId 1 string, statementId 2 int, offset 3 int, frameSize 5 int',
  CloseStatementRequest: 'connectionId 1 string, statementId 2 int',
  RollbackRequest: 'connectionId 1 string',
  RollbackResponse: '',
  OpenConnectionResponse: '',
  CloseConnectionResponse: '',
  CloseStatementResponse: '',
  ConnectionSyncResponse: 'properties 1 Properties',
  ResultSetResponse:
    'connectionId 1 string, statementId 2 int, signature 4 Signature, frame 5 Frame, updateCount 6 int',
  PrepareResponse: 'handle 1 Handle',
  ExecuteResponse: 'results 1 ResultSetResponse*, missingStatement 2 bool',
  ExecuteBatchResponse: 'counts 3 packed, missingStatement 4 bool',
  FetchResponse: 'frame 1 Frame, missingStatement 2 bool, missingResults 3 bool',
  ErrorResponse: 'exceptions 1 string*, message 2 string, code 4 int, state 5 string',
};

const SCHEMAS = Object.fromEntries(
  Object.entries(MESSAGES).map(([message, text]) => [
    message,
    [...text.matchAll(/(\w+) (\d+) (\w+)(\*?)/g)].map(([, name, number, type, star]) => ({
      name,
      number: Number(number),
      type,
      isList: star === '*',
      encoding: { bool: 0, int: 0, sint: 0, double: 1 }[type] ?? 2,
    })),
  ]),
);

function varint(value) {
  const rest = BigInt.asUintN(64, BigInt(value));
  return rest < 128n ? [Number(rest)] : [Number(rest % 128n) + 128, ...varint(rest / 128n)];
}

function encodeValue(type, value) {
  if (type === 'bool' || type === 'int') return Buffer.from(varint(value));
  if (type === 'sint') return Buffer.from(varint(value < 0n ? -2n * value - 1n : 2n * value));
  if (type === 'double') return Buffer.from(Float64Array.of(value).buffer);
  const plain = type === 'packed' ? value.flatMap(varint) : value;
  const bytes = SCHEMAS[type] ? encode(type, value) : Buffer.from(plain);
  return Buffer.concat([Buffer.from(varint(bytes.length)), bytes]);
}

/** As proto3 does, this leaves out a field that has its type's zero. */
function encode(message, object) {
  return Buffer.concat(
    SCHEMAS[message].flatMap(({ name, number, type, isList, encoding }) =>
      (isList ? (object[name] ?? []) : [object[name]])
        .filter((value) => value || Object.is(value, -0))
        .flatMap((value) => [Buffer.from(varint(number * 8 + encoding)), encodeValue(type, value)]),
    ),
  );
}

function decodeValue(type, raw) {
  if (type === 'bool') return raw !== 0n;
  if (type === 'int') return Number(BigInt.asIntN(64, raw));
  if (type === 'sint') return raw % 2n ? -(raw + 1n) / 2n : raw / 2n;
  if (type === 'double') return raw.readDoubleLE();
  if (type === 'string') return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(raw);
  return SCHEMAS[type] ? decode(type, raw) : raw;
}

function decode(message, bytes) {
  const object = {};
  for (const { name, isList } of SCHEMAS[message]) if (isList) object[name] = [];
  let offset = 0;
  const next = () => {
    const byte = bytes.readUInt8(offset++);
    return byte < 128 ? BigInt(byte) : BigInt(byte - 128) + 128n * next();
  };
  const take = (length) => {
    offset += length;
    if (offset > bytes.length) throw new Error('InvalidProtocolBufferException: truncated');
    return bytes.subarray(offset - length, offset);
  };
  while (offset < bytes.length) {
    const tag = Number(next());
    const raw = tag % 8 === 0 ? next() : take({ 1: 8, 5: 4 }[tag % 8] ?? Number(next()));
    const field = SCHEMAS[message].find(({ number, encoding }) => number * 8 + encoding === tag);
    if (field?.isList) object[field.name].push(decodeValue(field.type, raw));
    else if (field) object[field.name] = decodeValue(field.type, raw);
  }
  return object;
}

const className = (name) =>
  `org.apache.calcite.avatica.proto.${name.endsWith('Request') ? 'Requests' : 'Responses'}$${name}`;

export function wrap(name, object) {
  return encode('WireMessage', { name: className(name), wrapped: encode(name, object) });
}

export function unwrap(bytes) {
  const { name: full, wrapped = Buffer.alloc(0) } = decode('WireMessage', bytes);
  const name = full.split('$')[1];
  if (!SCHEMAS[name] || className(name) !== full) throw new Error(`Cannot find request parser for ${full}`);
  return [name, decode(name, wrapped)];
}

/** Of a field that comes twice the last one counts, so this also keeps the fields that are not listed here. */
export function amended(bytes, fields) {
  const { name, wrapped } = decode('WireMessage', bytes);
  return encode('WireMessage', {
    name,
    wrapped: Buffer.concat([wrapped, encode(name.split('$')[1], fields)]),
  });
}
