import { manifestJsonSchema } from '../../shared/control/manifest/json-schema.ts';

export async function schemaCommand(): Promise<void> {
  console.log(JSON.stringify(manifestJsonSchema(), null, 2));
}
