package cluster

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/rendergate/rendergate/internal/object"
)

// list joins the pages into what one unpaged request gives Helm.
func (l *Live) list(ctx context.Context, r request) (map[string]any, error) {
	items := []any{}
	r.query = url.Values{"limit": {strconv.Itoa(l.pageSize)}}
	for {
		page, err := l.fetch(ctx, r)
		if hasStatus(err, http.StatusGone) && r.query.Has("continue") {
			// The server has dropped the revision that the pages came from.
			items, r.query = []any{}, url.Values{}
			continue
		}
		if err != nil {
			return nil, err
		}
		items = append(items, object.List(page, "items")...)
		if next := object.Text(page, "metadata", "continue"); next != "" {
			r.query.Set("continue", next)
			continue
		}
		for _, item := range items {
			// The server leaves these out of a built-in kind's items.
			if fields, isMap := item.(map[string]any); isMap && fields["kind"] == nil && fields["apiVersion"] == nil {
				fields["kind"] = strings.TrimSuffix(object.Text(page, "kind"), "List")
				fields["apiVersion"] = page["apiVersion"]
			}
		}
		page["items"] = items
		return page, nil
	}
}

func namesIn(list map[string]any) []Listed {
	var names []Listed
	for _, item := range object.List(list, "items") {
		fields, _ := item.(map[string]any)
		// A snapshot's object may have no time, which makes it the oldest.
		created, _ := time.Parse(time.RFC3339, object.Text(fields, "metadata", "creationTimestamp"))
		names = append(names, Listed{Name: object.Text(fields, "metadata", "name"), Created: created})
	}
	return names
}
