package awk

// A program is the syntax tree of an awk program.
type program struct {
	begin, end block
	rules      []*rule
	functions  map[string]*function
}

// A rule is "pattern { action }", or "pattern, rangeEnd { action }". A nil pattern selects every record.
type rule struct {
	line              int
	pattern, rangeEnd expression
	action            statement
	isInRange         bool
}

type function struct {
	parameters int
	body       statement
}

// A statement is one of the types below, or nil for an empty one.
type statement any

type (
	block []statement

	// A located statement knows its line.
	located struct {
		line      int
		statement statement
	}
	expressionStatement struct{ expression expression }
	ifStatement         struct {
		condition       expression
		then, otherwise statement
	}
	// A loop is a while, a do or a for. Each of its parts may be nil.
	loop struct {
		start, step, body statement
		condition         expression
		testsLast         bool
	}
	forInLoop struct {
		key, array *name
		body       statement
	}
	deleteStatement struct {
		array      *name
		subscripts []expression // none for the whole array
	}
	printStatement struct {
		isFormatted bool
		arguments   []expression
		redirection string // ">", ">>", "|" or ""
		destination expression
	}
	exitStatement   struct{ code expression }
	returnStatement struct{ result expression }
)

// A jump is a statement such as break. It is also how a statement tells the enclosing ones where to continue.
type jump int

const (
	noJump jump = iota
	jumpBreak
	jumpContinue
	jumpNext
	jumpNextFile
	jumpReturn
)

// An expression is a value, or one of the types below.
type expression any

type (
	// A name is a variable: a global one, or else the parameter with an index.
	name struct {
		global    *variable
		parameter int
	}
	field   struct{ index expression }
	element struct {
		array      *name
		subscripts []expression
	}
	membership struct{ element } // (subscripts) in array
	// A list is expressions in parentheses.
	list    []expression
	pattern string // /text/

	unary struct {
		operator string
		operand  expression
	}
	binary struct {
		operator    string // "" for concatenation
		left, right expression
	}
	conditional struct{ condition, then, otherwise expression }
	// An assignment is =, or has the operator of a form such as +=. It also stands for ++ and --.
	assignment struct {
		operator       string
		target, source expression
		returnsOld     bool
	}
	call struct {
		name      string
		isBuiltin bool
		arguments []expression
	}
	getline struct {
		target      expression // nil for $0
		redirection string     // "<", "|" or ""
		source      expression
	}
)
