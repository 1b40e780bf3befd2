/** The environment variables through which the deployment configures a Stream's function. */
export const STREAM_VARIABLES = {
  stream: 'WORMHOLE_STREAM',
  table: 'WORMHOLE_TABLE',
  bucket: 'WORMHOLE_BUCKET',
  secretPrefix: 'WORMHOLE_SECRETS_PREFIX',
} as const;

export function requireVariable(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`The environment variable ${name} is not set. Deploy the function with CDK.`);
  return value;
}
