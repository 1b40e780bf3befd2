import protobuf from 'protobufjs';

/** The fields of Avatica's messages that are used here. A statement's handle stays bytes, since it goes back whole. */
const { root } = protobuf.parse(`
  syntax = "proto3";
  message WireMessage { string name = 1; bytes content = 2; }
  message TypedValue {
    int32 rep = 1; bool flag = 2; string text = 3; sint64 number = 4; bytes bytes = 5; double double = 6;
    bool isNull = 7;
  }
  message Properties { bool isDirty = 1; bool autoCommit = 2; bool hasAutoCommit = 7; }
  message ColumnType { string name = 2; }
  message Column { string label = 9; ColumnType type = 20; }
  message Parameter { string typeName = 5; }
  message Signature { repeated Column columns = 1; repeated Parameter parameters = 3; }
  message Handle { uint32 id = 2; Signature signature = 3; }
  message Cell { TypedValue value = 4; }
  message Row { repeated Cell cells = 1; }
  message Frame { bool isLast = 2; repeated Row rows = 3; }
  message Update { repeated TypedValue parameters = 1; }

  message OpenConnectionRequest { string connection = 1; }
  message OpenConnectionResponse {}
  message ConnectionSyncRequest { string connection = 1; Properties properties = 2; }
  message ConnectionSyncResponse { Properties properties = 1; }
  message ColumnsRequest {
    string schema = 2; string table = 3; string connection = 5; bool hasSchema = 7; bool hasTable = 8;
  }
  message ResultSetResponse { uint32 id = 2; Signature signature = 4; Frame frame = 5; }
  message PrepareRequest { string connection = 1; string sql = 2; int64 maxRows = 4; }
  message PrepareResponse { bytes handle = 1; }
  message ExecuteRequest {
    bytes handle = 1; repeated TypedValue parameters = 2; int64 formerFrameSize = 3; bool hasParameters = 4;
    int32 frameSize = 5;
  }
  message ExecuteResponse { repeated ResultSetResponse results = 1; bool isExpired = 2; }
  message ExecuteBatchRequest { string connection = 1; uint32 id = 2; repeated Update updates = 3; }
  message ExecuteBatchResponse { repeated int64 counts = 3; bool isExpired = 4; }
  message FetchRequest { string connection = 1; uint32 id = 2; uint64 offset = 3; int32 frameSize = 5; }
  message FetchResponse { Frame frame = 1; bool isExpired = 2; bool lacksResults = 3; }
  message RollbackRequest { string connection = 1; }
  message RollbackResponse {}
  message CloseStatementRequest { string connection = 1; uint32 id = 2; }
  message CloseStatementResponse {}
  message CloseConnectionRequest { string connection = 1; }
  message CloseConnectionResponse {}
  message ErrorResponse { repeated string traces = 1; string message = 2; uint32 code = 4; }
`);

/** 64-bit numbers are their digits. */
export interface TypedValue {
  readonly rep: number;
  readonly flag: boolean;
  readonly text: string;
  readonly number: string;
  readonly bytes: Uint8Array;
  readonly double: number;
  readonly isNull: boolean;
}

export interface Signature {
  readonly columns: readonly { readonly label: string; readonly type: { readonly name: string } | null }[];
  readonly parameters: readonly { readonly typeName: string }[];
}

export interface Frame {
  readonly isLast: boolean;
  readonly rows: readonly { readonly cells: readonly { readonly value: TypedValue | null }[] }[];
}

export interface ResultSet {
  readonly id: number;
  readonly signature: Signature | null;
  readonly frame: Frame | null;
}

export function encode(type: string, fields: object): Uint8Array {
  const schema = root.lookupType(type);
  return schema.encode(schema.fromObject(fields)).finish();
}

/** An absent field has its type's zero, and an absent message is null. @throws if the bytes are no such message. */
export function decode<Fields>(type: string, bytes: Uint8Array): Fields {
  const schema = root.lookupType(type);
  return schema.toObject(schema.decode(bytes), { longs: String, defaults: true }) as Fields;
}
