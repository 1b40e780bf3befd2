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
  /** Why it stops before this step, counted from 0. */
  readonly stepError?: { readonly index: number; readonly error: Error };
  /** It is of the draft as it now stands. */
  readonly isCurrent: boolean;
}

/** Runs the draft as it is typed. The steps' rows show even while a later step's or the sink's settings are wrong. */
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
    async queryFn({ signal }): Promise<Pick<LivePreview, 'preview' | 'sinkError' | 'stepError'>> {
      const run = (own: object): Promise<Preview> =>
        call('POST', path`/projects/${project}/preview`, { body: { ...body, flow: own }, signal });
      try {
        return { preview: await run(body.flow) };
      } catch (error) {
        if (!(error instanceof ApiError) || error.problems.length === 0) throw error;
        const index = firstFaultyStep(error);
        if (index === undefined && !body.flow.sink) throw error;
        const steps = body.flow.steps.slice(0, index);
        const preview = await run({ ...body.flow, steps, sink: undefined, onFiltered: undefined });
        return index === undefined ? { preview, sinkError: error } : { preview, stepError: { index, error } };
      }
    },
  });
  return {
    ...query.data,
    error: query.error,
    isCurrent: request === wanted && !query.isPlaceholderData && !query.isPending,
  };
}

function firstFaultyStep({ problems }: ApiError): number | undefined {
  const indexes = problems.flatMap(({ path: place }) =>
    place.includes('steps') ? Number(place[place.indexOf('steps') + 1]) : [],
  );
  return indexes.length > 0 ? Math.min(...indexes) : undefined;
}
