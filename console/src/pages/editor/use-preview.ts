import { useDebouncedValue } from '@mantine/hooks';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { ApiError, call, path } from '../../api/client.ts';
import type { Preview } from '../../api/types.ts';
import { type Draft, flowOf, hasSink, isNamespace, sourcesOf } from './draft.ts';
import type { Sample } from './samples.ts';

const TYPING_PAUSE_MS = 300;

export interface LivePreview {
  readonly preview?: Preview;
  /** Why there is no preview at all. */
  readonly error?: Error | null;
  /** Why it stops before the sink. */
  readonly sinkError?: Error;
  /** It is of the draft as it now stands. */
  readonly isCurrent: boolean;
}

/** Runs the draft as it is typed. The steps' rows show even while the sink's settings are wrong. */
export function usePreview(project: string, draft: Draft, samples: readonly Sample[]): LivePreview {
  const flow = { ...flowOf(draft), name: undefined, sink: hasSink(draft) ? draft.sink : undefined };
  const wanted = JSON.stringify({
    flow,
    sources: sourcesOf(draft),
    messages: samples.length > 0 ? samples : undefined,
  });
  const [request] = useDebouncedValue(wanted, TYPING_PAUSE_MS);
  const body = JSON.parse(request);
  const query = useQuery({
    queryKey: ['preview', project, request],
    enabled: isNamespace(body.flow.source),
    placeholderData: keepPreviousData,
    gcTime: 0,
    async queryFn({ signal }): Promise<Pick<LivePreview, 'preview' | 'sinkError'>> {
      const run = (own: object): Promise<Preview> =>
        call('POST', path`/projects/${project}/preview`, { body: { ...body, flow: own }, signal });
      try {
        return { preview: await run(body.flow) };
      } catch (error) {
        if (!(error instanceof ApiError) || !body.flow.sink || error.problems.length === 0) throw error;
        return {
          preview: await run({ ...body.flow, sink: undefined, onFiltered: undefined }),
          sinkError: error,
        };
      }
    },
  });
  return {
    ...query.data,
    error: query.error,
    isCurrent: request === wanted && !query.isPlaceholderData && !query.isPending,
  };
}
