import { type Codec, type RegisteredSchema, unusableSchema } from './codec.ts';

/** Each library loads when a message first needs it. */
const COMPILERS = new Map<string, () => Promise<(schema: RegisteredSchema) => Codec>>([
  ['AVRO', async () => (await import('./avro.ts')).avroCodec],
  ['PROTOBUF', async () => (await import('./protobuf.ts')).protobufCodec],
  ['JSON', async () => (await import('./json-schema.ts')).jsonSchemaCodec],
]);

/** A schema that cannot be used gives a codec that says so of each message. */
export async function compileSchema(schema: RegisteredSchema): Promise<Codec> {
  const compile = await COMPILERS.get(schema.type)?.();
  try {
    if (!compile) throw new TypeError(`Its type is not one of: ${[...COMPILERS.keys()].join(', ')}.`);
    return compile(schema);
  } catch (cause) {
    const fault = unusableSchema(cause);
    return () => {
      throw fault;
    };
  }
}
