; Expressions that go far, and their answers. The heap has a limit.

(define (count-down n) (cond ((= n 0) 'done) (else (let ((m (- n 1))) (and #t (count-down m))))))
(count-down 100000)                       ; => done

(define (bottomless) (+ 1 (bottomless)))
(bottomless)                              ; => error: nested more than 4000 levels deep
(define (stubborn) (try (stubborn) error))
(stubborn)                                ; => error: nested more than 4000 levels deep

(define table (make-weak-table))
(define (fill n keys)
  (define key (list n))
  (weak-set! table key n)
  (if (= n 0) keys (fill (- n 1) (if (= 0 (remainder n 10)) (cons key keys) keys))))
(define keys (fill 20000 '()))
(collect)
(weak-count table)                        ; => 2000
(fold + 0 (map (lambda (key) (weak-ref table key #f)) keys))  ; => 20010000

(define (double text) (double (string-append text text)))
(try (double "x") (lambda (message) 'full))  ; => full
(length keys)                             ; => 2000
