import { startEmbeddedPostgres } from '../../cli/local/embedded-postgres.ts';

export default async function setup(project) {
  const postgres = await startEmbeddedPostgres({ port: 0 });
  project.provide('postgresUrl', postgres.url);
  return () => postgres.close();
}
