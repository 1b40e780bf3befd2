import type { InstanceKind } from '../connector.ts';
import { CONFLUENT_EXAMPLE, confluentAddress, GLUE_EXAMPLE, glueAddress } from './addresses.ts';
import { asStore } from './as-store.ts';

export const REGISTRY_KINDS: readonly (InstanceKind & { readonly title: string; readonly url: string })[] = [
  {
    system: 'registry',
    title: 'Schema registry',
    url: `\`${CONFLUENT_EXAMPLE}\``,
    checkInstance: (instance) => void confluentAddress(instance),
    async connect(instance, _database, { secrets }) {
      const { ConfluentRegistry } = await import('./confluent.ts');
      return asStore(new ConfluentRegistry(instance, confluentAddress(instance), secrets));
    },
  },
  {
    system: 'glue',
    title: 'AWS Glue Schema Registry',
    url: `\`${GLUE_EXAMPLE}\``,
    checkInstance: (instance) => void glueAddress(instance),
    async connect(instance) {
      const { GlueRegistry } = await import('./glue.ts');
      return asStore(new GlueRegistry(instance, glueAddress(instance)));
    },
  },
];
