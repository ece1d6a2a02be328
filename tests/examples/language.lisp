; Expressions and their answers. Each allocates little, so that a collection can follow every allocation.

'(1 -2 (a . b) "q\"\\\n" #t #f ())        ; => (1 -2 (a . b) "q\"\\\n" #t #f ())
''x                                       ; => (quote x)
(list car (lambda () 1))                  ; => (#<builtin> #<closure>)
(list (+) (- 5) (- 5 7) (* 2 3 4))        ; => (0 -5 -2 24)
(list (quotient -7 2) (remainder -7 2))   ; => (-3 -1)
(+ 4611686018427387902 1)                 ; => 4611686018427387903
(list (eq? 'a 'a) (eq? "a" "a"))          ; => (#t #f)
(list (number? 1) (symbol? 1) (string? "") (pair? '()))  ; => (#t #f #t #f)
(string-append (symbol->string 'a) "-" (number->string 12))  ; => "a-12"
(list (string-length "abc") (string=? "a" "a"))  ; => (3 #t)
(list (and) (or) (and 1 2) (or #f 3) (and #f unseen))  ; => (#t #f 2 3 #f)
(cond ((< 2 1) 'no) (else 'yes))          ; => yes
(let ((x 1)) (let ((x 2) (y x)) (list x y)))  ; => (2 1)
((lambda (a . rest) (list a rest)) 1 2 3) ; => (1 (2 3))
((lambda all all))                        ; => ()
(begin (define (f) (define (g) h) (define h 7) (g)) (f))  ; => 7
(append '(1) (map - '(2 3)))              ; => (1 -2 -3)
(try (error "mine") list)                 ; => ("mine")
(try (try (car 1) error) string-length)   ; => 26

; An old pair comes to hold young ones. Its neighbours must be old too, or their card would cover for it.
(define (age) (collect) (collect) (collect))
(define old (list 1))
(begin (age) (set-car! old (list 2)))
(begin (age) (set-cdr! old (list 3)))
old                                       ; => ((2) 3)

; A value that is another entry's key lasts while its own key does, and while its table does.
(define outer (make-weak-table))
(define inner (make-weak-table))
(weak-set! inner old 'replaced)
(weak-set! inner old (list 'link))
(weak-set! outer (weak-ref inner old #f) 'end)
(collect)
(weak-ref outer (weak-ref inner old #f) #f)  ; => end
(weak-ref outer old 'missing)             ; => missing
(set! inner #f)
(collect)
(collect)
(weak-count outer)                        ; => 0

nowhere                                   ; => error: nowhere is not defined
(set! nowhere 1)                          ; => error: nowhere is not defined
(car '())                                 ; => error: expected pair, got ()
(+ 1 "2")                                 ; => error: expected integer, got string
(1 2)                                     ; => error: expected procedure, got integer
(cons 1)                                  ; => error: too few arguments for cons
((lambda (x) x))                          ; => error: too few arguments for a closure
((lambda (x) x) 1 2)                      ; => error: too many arguments for a closure
((lambda (1) 1) 1)                        ; => error: expected symbol, got integer
(if)                                      ; => error: too few arguments for if
(define x 1 2)                            ; => error: too many arguments for define
(define if 1)                             ; => error: if is a special form, and cannot be a variable
(let (x) x)                               ; => error: the variables of let must be ((NAME EXPRESSION)...)
(cond 1)                                  ; => error: a clause of cond must be (TEST BODY...)
(+ 1 . 2)                                 ; => error: a dotted list is not an expression
(remainder 1 0)                           ; => error: division by zero
(+ 4611686018427387903 1)                 ; => error: integer overflow
(* 4294967296 4294967296)                 ; => error: integer overflow
(quotient -4611686018427387904 -1)        ; => error: integer overflow
4611686018427387904                       ; => error: 4611686018427387904 does not fit an integer
(weak-set! outer 1 2)                     ; => error: expected an object as the key, got integer
(begin (set-cdr! old old) old)            ; => error: cannot print a circular list
)                                         ; => error: unexpected )
'(. 1)                                    ; => error: a dot needs an item before it
'(1 . 2 3)                                ; => error: only one item may follow a dot
"\q"                                      ; => error: only n, " and \ may follow a backslash
(unfinished                               ; => error: the input ends inside an expression
