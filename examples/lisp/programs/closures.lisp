; Closures keep their variables, and calls in tail position take no stack.

(define (make-counter)
  (let ((count 0))
    (lambda () (set! count (+ count 1)) count)))

(define tick (make-counter))
(define tock (make-counter))
(tick)
(tick)
(print "counters:" (tick) (tock))

(define (compose f g) (lambda (x) (f (g x))))
(define (square x) (* x x))
(print "fourth powers:" (map (compose square square) '(1 2 3 4)))

(define (even? n) (or (= n 0) (odd? (- n 1))))
(define (odd? n) (and (> n 0) (even? (- n 1))))
(print "21 is even:" (even? 21))

(print (try (quotient 1 0) (lambda (message) (string-append "caught: " message))))
