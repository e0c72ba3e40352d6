package mcpserver

import (
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/statamcp/statamcp/audit"
	"github.com/statamcp/statamcp/audit/query"
	"github.com/statamcp/statamcp/helper/run"
)

// Limits on the images in one reply. Larger graphs are given by path only.
const (
	maxImage  = 750_000
	maxImages = 3_000_000
)

// runReply is the only way that a run's result reaches an agent.
func (c *call) runReply(result run.Result) *mcp.CallToolResult {
	if c.restricted {
		result = result.Restricted()
	}
	reply, err := structured(shrink(result))
	if err != nil {
		return mcp.NewToolResultErrorf("run %s is %s, but %v", result.RunID, result.Status, err)
	}
	reply.IsError = result.Status != audit.Completed && result.Status != query.Running
	room := maxImages
	for _, graph := range result.Graphs {
		if graph.Format != "png" {
			continue
		}
		if image, err := os.ReadFile(graph.Path); err == nil && len(image) <= min(maxImage, room) {
			room -= len(image)
			reply.Content = append(reply.Content, mcp.NewImageContent(base64.StdEncoding.EncodeToString(image), "image/png"))
		}
	}
	return reply
}

// shrink halves the long parts of a result until it fits in a reply.
func shrink(result run.Result) run.Result {
	const mostFindings, longestText = 20, 2000
	notes := slices.Clone(result.Notes)
	if n := len(result.Findings); n > mostFindings {
		result.Findings = result.Findings[:mostFindings]
		notes = append(notes, fmt.Sprintf("%d more findings are not shown.", n-mostFindings))
	}
	for i := range notes {
		notes[i] = clip(notes[i], longestText)
	}
	result.Notes = notes
	if result.Error != nil {
		failure := *result.Error
		failure.Message, failure.Command = clip(failure.Message, longestText), clip(failure.Command, longestText)
		result.Error = &failure
	}
	for limit := run.OutputLimit; limit > 0 && !fits(result); limit = limit * 3 / 4 {
		if result.Results != nil {
			result.Results = halve(*result.Results)
		}
		result.Findings = result.Findings[:(len(result.Findings)+1)/2]
		if len(result.Output) > limit {
			result.Excerpt(limit)
		}
	}
	return result
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// halve drops from the longest part, and the longest values first.
func halve(stored run.Stored) *run.Stored {
	size := func(value any) int { return len(fmt.Sprint(value)) }
	const coefficientSize = 100
	stored.R, stored.E = maps.Clone(stored.R), maps.Clone(stored.E)
	longest := slices.MaxFunc([]map[string]any{stored.R, stored.E}, func(a, b map[string]any) int { return size(a) - size(b) })
	if n := len(stored.Coefficients); n*coefficientSize > size(longest) {
		stored.Coefficients, stored.Omitted = stored.Coefficients[:n/2], stored.Omitted+n-n/2
		return &stored
	}
	names := slices.Sorted(maps.Keys(longest))
	slices.SortStableFunc(names, func(a, b string) int { return size(longest[a]) - size(longest[b]) })
	for _, name := range names[len(names)/2:] {
		delete(longest, name)
		stored.Omitted++
	}
	return &stored
}
