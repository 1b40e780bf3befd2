import {
  QueryClient,
  type UseMutationResult,
  type UseQueryResult,
  useInfiniteQuery,
  useMutation,
  useQuery,
} from '@tanstack/react-query';
import { useEffect, useMemo } from 'react';
import { ApiError, call, path } from './client.ts';
import type { FormatView, Manifest, Me, Page, StoreView } from './types.ts';

export const LIVE_MS = 3000;
const PAGE_SIZE = 200;

export const queryClient = new QueryClient({
  defaultOptions: {
    queries: {
      staleTime: 1000,
      networkMode: 'always',
      retry: (failures, error) =>
        failures < 2 && !(error instanceof ApiError && error.status >= 400 && error.status < 500),
    },
    mutations: { networkMode: 'always' },
  },
});

/** Without a route, it waits. */
export function useGet<Answer>(route: string | undefined, refetchInterval?: number): UseQueryResult<Answer> {
  return useQuery({
    queryKey: [route],
    queryFn: ({ signal }) => call<Answer>('GET', route ?? '', { signal }),
    enabled: route !== undefined,
    refetchInterval,
  });
}

export interface List<Item> {
  /** What has come so far. */
  readonly data: Item[] | undefined;
  readonly error: Error | null;
  readonly hasMore: boolean;
  loadMore(): void;
  refetch(): unknown;
}

/** A paged list. With `eager` it fetches page after page, and shows each as it comes. */
export function useList<Item>(
  route: string,
  { eager = true, refetchInterval }: { eager?: boolean; refetchInterval?: number } = {},
): List<Item> {
  const { data, error, hasNextPage, isFetching, fetchNextPage, refetch } = useInfiniteQuery({
    queryKey: [route, 'pages'],
    initialPageParam: '',
    queryFn: ({ pageParam, signal }) =>
      call<Page<Item>>('GET', `${route}?limit=${PAGE_SIZE}${pageParam && path`&after=${pageParam}`}`, {
        signal,
      }),
    getNextPageParam: ({ next }) => next,
    // Each page is read again, so a long list is refreshed less often.
    refetchInterval: ({ state }) => refetchInterval && refetchInterval * (state.data?.pages.length ?? 1) ** 2,
  });
  useEffect(() => {
    if (eager && hasNextPage && !isFetching && !error) void fetchNextPage();
  }, [eager, hasNextPage, isFetching, error, fetchNextPage]);
  const items = useMemo(() => data?.pages.flatMap((page) => page.items), [data]);
  return { data: items, error, hasMore: hasNextPage, loadMore: () => void fetchNextPage(), refetch };
}

/** A change, after which everything on the page is read again. */
export function useAction<Input = void, Answer = unknown>(
  act: (input: Input) => Promise<Answer>,
): UseMutationResult<Answer, Error, Input> {
  return useMutation({ mutationFn: act, onSettled: () => void queryClient.invalidateQueries() });
}

export const useMe = (): UseQueryResult<Me> => useGet('/me');

export const useManifest = (project: string): UseQueryResult<Manifest> =>
  useGet(path`/projects/${project}/manifest`);

type InstanceKindView = Pick<StoreView, 'system' | 'title' | 'url'>;

export const useStores = (): readonly StoreView[] => useGet<Page<StoreView>>('/stores').data?.items ?? [];

/** The stores, and then the schema registries. */
export function useInstanceKinds(): readonly InstanceKindView[] {
  const { data } = useGet<Page<StoreView> & { registries: InstanceKindView[] }>('/stores');
  return data ? [...data.items, ...data.registries] : [];
}

export const useFormats = (): readonly FormatView[] => useGet<Page<FormatView>>('/formats').data?.items ?? [];

export function useIsMember(project: string): boolean {
  return useMe().data?.memberOf.some((own) => own.toLowerCase() === project.toLowerCase()) ?? false;
}
