package mcpserver

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

const (
	// answerTime is how long a person has to answer.
	answerTime   = 10 * time.Minute
	maxQuestions = 100
	confirmField = "confirm"
)

// A confirmation is how a question to the researcher stands.
type confirmation int

const (
	declined confirmation = iota
	confirmed
	cannotAsk
	// asked means that the call's override holds the question, and the client will call again with the answer.
	asked
)

// confirm asks the researcher a yes-or-no question through MCP elicitation.
func (c *call) confirm(ctx context.Context, text string) confirmation {
	if !canElicit(ctx) {
		return cannotAsk
	}
	form := mcp.ElicitationParams{Message: text, RequestedSchema: map[string]any{
		"type": "object", "required": []string{confirmField},
		"properties": map[string]any{confirmField: map[string]any{"type": "boolean", "title": "Yes, go ahead"}},
	}}
	if !server.IsModernRequest(ctx) {
		ctx, cancel := context.WithTimeout(ctx, answerTime)
		defer cancel()
		answer, _ := c.mcp.RequestElicitation(ctx, mcp.ElicitationRequest{Params: form}) // no answer is no consent
		return consentIn(answer)
	}
	// The library passes on answers to questions that were never put, so each must match an open one.
	if c.questions.close(c.request.Params.RequestState, text) {
		return consentIn(server.ElicitationResponse(c.request.Params.InputResponses, confirmField))
	}
	c.override = server.NewInputRequestBuilder(c.questions.open(text)).Elicit(confirmField, form).ToolResult()
	return asked
}

// canElicit reports whether the client declared that it shows forms, which the library does not check.
func canElicit(ctx context.Context) bool {
	var declared *mcp.ClientCapabilities
	if server.IsModernRequest(ctx) {
		declared = server.RequestProtocolInfoFromContext(ctx).ClientCapabilities
	} else if session, ok := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo); ok {
		declared = new(session.GetClientCapabilities())
	}
	// A client that names no mode has forms.
	return declared != nil && declared.Elicitation != nil && (declared.Elicitation.Form != nil || declared.Elicitation.URL == nil)
}

func consentIn(answer *mcp.ElicitationResult) confirmation {
	if answer == nil || answer.Action != mcp.ElicitationResponseActionAccept {
		return declined
	}
	if content, _ := answer.Content.(map[string]any); content[confirmField] != true {
		return declined
	}
	return confirmed
}

// questions are those put to stateless clients and not yet answered.
type questions struct {
	mutex   sync.Mutex
	pending []question
}

type question struct {
	token, text string
	expires     time.Time
}

// open returns the token that an answer must carry.
func (q *questions) open(text string) string {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	token := rand.Text()
	q.pending = append(q.pending[max(len(q.pending)-maxQuestions+1, 0):], question{token, text, time.Now().Add(answerTime)})
	return token
}

// close reports, once, whether token belongs to an open question with this very text.
func (q *questions) close(token, text string) bool {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	i := slices.IndexFunc(q.pending, func(p question) bool { return p.token == token })
	if i < 0 {
		return false
	}
	found := q.pending[i]
	q.pending = slices.Delete(q.pending, i, i+1)
	return found.text == text && time.Now().Before(found.expires)
}
