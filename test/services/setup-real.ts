import { startMinio, startPostgres } from './servers.ts';

export default async function setup(project) {
  const [postgres, minio] = await Promise.all([startPostgres(), startMinio()]);
  project.provide('postgresUrl', postgres.url);
  project.provide('s3Endpoint', minio.endpoint);
  return () => Promise.all([postgres.stop(), minio.stop()]);
}
