package temporal

import (
	"context"
	"encoding/json"
	"time"

	"go.temporal.io/api/enums/v1"

	"harness.example/harness/internal/remote/order"
)

// A poll lasts a minute, and the server lists a poller for several more.
const longestPoll = 75 * time.Second

// identity is how a worker appears among the pollers of rollQueue. Other
// versions read it, so its fields only grow.
func identity(w order.Worker) string {
	text, _ := json.Marshal(w)
	return string(text)
}

func (s *Server) workers(ctx context.Context) ([]order.Worker, error) {
	queue, err := s.client.DescribeTaskQueue(ctx, rollQueue, enums.TASK_QUEUE_TYPE_ACTIVITY)
	if err != nil {
		return nil, err
	}
	var workers []order.Worker
	for _, poller := range queue.GetPollers() {
		var w order.Worker
		if json.Unmarshal([]byte(poller.GetIdentity()), &w) == nil && time.Since(poller.GetLastAccessTime().AsTime()) < longestPoll {
			workers = append(workers, w)
		}
	}
	return workers, nil
}
