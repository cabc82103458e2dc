package main

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/apache/yunikorn-core/pkg/scheduler/objects"
	"github.com/apache/yunikorn-scheduler-interface/lib/go/si"
)

// orders are what a test has the resource manager send, in the scheduler interface's own JSON.
type orders struct {
	CompletingMillis time.Duration
	Nodes            []*si.NodeInfo
	Applications     []*si.AddApplicationRequest
	Pods             []*si.Allocation
	Releases         []*si.AllocationRelease
	Removals         []*si.RemoveApplicationRequest
}

// withControl adds POST /judge to the REST API. Call it from one client at a time, and never with --churn.
func (s *shim) withControl() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var o orders
		if r.URL.Path != "/judge" {
			s.rest.ServeHTTP(w, r)
		} else if err := json.NewDecoder(r.Body).Decode(&o); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else {
			s.obey(o)
		}
	})
}

func (s *shim) obey(o orders) {
	if o.CompletingMillis > 0 {
		objects.SetCompletingTimeout(o.CompletingMillis * time.Millisecond)
	}
	for _, node := range o.Nodes {
		if node.Action == si.NodeInfo_CREATE {
			s.addNodes(node)
		} else { // The core answers only for new nodes.
			must(s.core.UpdateNode(&si.NodeRequest{RmID: clusterID, Nodes: []*si.NodeInfo{node}}))
		}
	}
	for _, app := range o.Applications {
		s.submit(app)
	}
	s.addPods(o.Pods)
	s.release(o.Releases)
	must(s.core.UpdateApplication(&si.ApplicationRequest{RmID: clusterID, Remove: o.Removals}))
	s.flush()
}

// Predicates stands in for those of Kubernetes: no node suits a pod whose key starts with "picky".
func (replies) Predicates(args *si.PredicatesArgs) error {
	if strings.HasPrefix(args.AllocationKey, "picky") {
		return errors.New("node(s) didn't match Pod's node affinity/selector")
	}
	return nil
}
