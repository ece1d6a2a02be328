; Allocates heavily, with three lifetimes: one tree lives throughout, each tree in a ring lives for a lap,
; and the scopes of the calls that build them die at once.

(define (tree depth)
  (if (= depth 0) '() (cons (tree (- depth 1)) (tree (- depth 1)))))

(define (size tree)
  (if (null? tree) 0 (+ 1 (size (car tree)) (size (cdr tree)))))

(define (make-ring places)
  (define last (list '()))
  (define (grow ring places)
    (if (= places 1) ring (grow (cons '() ring) (- places 1))))
  (set-cdr! last (grow last places))
  last)

; Puts a new tree in each place in turn, and counts the pairs that it pushes out.
(define (replace-trees ring turns retired)
  (if (= turns 0)
      retired
      (let ((old (car ring)))
        (set-car! ring (tree 8))
        (replace-trees (cdr ring) (- turns 1) (+ retired (size old))))))

(define long-lived (tree 18))
(print "retired pairs:" (replace-trees (make-ring 1000) 4000 0))
(print "long-lived pairs:" (size long-lived))
