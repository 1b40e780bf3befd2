import { startKafka } from './kafka-broker.ts';
import { startMinio, startPostgres } from './servers.ts';

export default async function setup(project) {
  const [postgres, minio, kafka] = await Promise.all([startPostgres(), startMinio(), startKafka()]);
  const { brokers, secureBrokers, certificate } = kafka;
  project.provide('kafka', { brokers, secureBrokers, certificate });
  project.provide('postgresUrl', postgres.url);
  project.provide('s3Endpoint', minio.endpoint);
  return () => Promise.all([postgres.stop(), minio.stop(), kafka.stop()]);
}
