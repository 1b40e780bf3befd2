import { useQuery } from '@tanstack/react-query';
import { lazy, type ReactNode, Suspense } from 'react';
import { Redirect, Route, Router, Switch } from 'wouter';
import { useHashLocation } from 'wouter/use-hash-location';
import { ApiError, path } from './api/client.ts';
import { useList, useMe } from './api/queries.ts';
import { startSession } from './api/session.ts';
import type { EntryView, Me } from './api/types.ts';
import { Empty, Loaded, Waiting } from './components/states.tsx';
import { Sidebar } from './sidebar.tsx';
import { TokenForm } from './token-form.tsx';

const Overview = lazy(() => import('./pages/overview/overview.tsx'));
const Editor = lazy(() => import('./pages/editor/editor.tsx'));
const FlowPage = lazy(() => import('./pages/flow/flow-page.tsx'));
const Jobs = lazy(() => import('./pages/jobs/jobs.tsx'));
const TracePage = lazy(() => import('./pages/trace/trace.tsx'));
const Admin = lazy(() => import('./pages/admin/admin.tsx'));
const Sandbox = lazy(() => import('./pages/sandbox.tsx'));

export function App(): ReactNode {
  const session = useQuery({
    queryKey: ['session'],
    queryFn: startSession,
    staleTime: 'static',
    retry: false,
  });
  return <Loaded query={session}>{({ kind }) => <SignedIn isLocal={kind === 'token'} />}</Loaded>;
}

function SignedIn({ isLocal }: { isLocal: boolean }): ReactNode {
  const me = useMe();
  if (isLocal && me.error instanceof ApiError && me.error.status === 401) return <TokenForm />;
  return (
    <Loaded query={me}>
      {(caller) => (
        <Router hook={useHashLocation}>
          <div className="shell">
            <Sidebar me={caller} isLocal={isLocal} />
            <main className="page">
              <Suspense fallback={<Waiting />}>
                <Pages me={caller} />
              </Suspense>
            </main>
          </div>
        </Router>
      )}
    </Loaded>
  );
}

function Pages({ me }: { me: Me }): ReactNode {
  return (
    <Switch>
      <Route path="/projects/:project">{({ project }) => <Overview key={project} project={project} />}</Route>
      <Route path="/projects/:project/new">
        {({ project }) => <Editor key={project} project={project} />}
      </Route>
      <Route path="/projects/:project/edit/:flow">{(names) => <Editor key={names.flow} {...names} />}</Route>
      <Route path="/projects/:project/flows/:flow/:tab?">
        {(names) => <FlowPage key={names.flow} {...names} />}
      </Route>
      <Route path="/projects/:project/jobs">
        {({ project }) => <Jobs key={project} project={project} />}
      </Route>
      <Route path="/projects/:project/trace">
        {({ project }) => <TracePage key={project} project={project} />}
      </Route>
      <Route path="/projects/:project/sandbox">
        {({ project }) => <Sandbox key={project} project={project} />}
      </Route>
      <Route path="/admin/:tab?">{({ tab }) => <Admin tab={tab} />}</Route>
      <Route>
        <Home me={me} />
      </Route>
    </Switch>
  );
}

function Home({ me }: { me: Me }): ReactNode {
  const projects = useList<EntryView>('/projects');
  return (
    <Loaded query={projects}>
      {([first]) => {
        const project = me.memberOf[0] ?? first?.name;
        if (project) return <Redirect to={path`/projects/${project}`} replace />;
        if (me.role === 'admin') return <Redirect to="/admin/projects" replace />;
        return <Empty title="You are in no project yet">Ask an admin to add “{me.name}” to one.</Empty>;
      }}
    </Loaded>
  );
}
