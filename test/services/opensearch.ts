import { join } from 'node:path';
import { startSearchNode } from './search-node.ts';
import { TOOLS } from './servers.ts';

export function startOpenSearch({ heapMb } = {}) {
  return startSearchNode({
    name: 'opensearch',
    home: join(TOOLS, 'opensearch/libexec/opensearch'),
    prefix: 'OPENSEARCH',
    heapMb,
    javaOptions: '-javaagent:agent/opensearch-agent.jar --add-opens=java.base/java.nio=ALL-UNNAMED',
    stopSignal: 'SIGKILL',
  });
}
